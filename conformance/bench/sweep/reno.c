#include "reno.h"

#include <math.h>

enum {
    INITIAL_WINDOW = 10, /* RFC 6928 */
    MIN_WINDOW = 2,
};

struct reno reno_new(void)
{
    return (struct reno){.cwnd = INITIAL_WINDOW, .ssthresh = INFINITY};
}

bool reno_send(struct reno *reno, uint64_t *number)
{
    if (reno->in_flight + 1 > reno->cwnd)
        return false;
    reno->in_flight++;
    *number = reno->sent++;
    return true;
}

void reno_on_ack(struct reno *reno)
{
    reno->in_flight--;
    reno->cwnd += reno->cwnd < reno->ssthresh ? 1 : 1 / reno->cwnd;
}

void reno_on_loss(struct reno *reno, uint64_t number)
{
    reno->in_flight--;
    if (number < reno->recovered_at)
        return;
    reno->ssthresh = MAX(reno->cwnd / 2, MIN_WINDOW);
    reno->cwnd = reno->ssthresh;
    reno->recovered_at = reno->sent;
}
