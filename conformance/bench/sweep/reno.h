/* The window of a loss-based flow: TCP Reno (RFC 5681), with ideal selective acknowledgement. It
 * learns of a loss when the packet's ACK would have come, so it never waits for a timeout. */
#ifndef BENCH_SWEEP_RENO_H
#define BENCH_SWEEP_RENO_H

#include "common/units.h"

struct reno {
    double cwnd; /* In packets. */
    double ssthresh;
    unsigned in_flight;
    uint64_t sent;         /* The packets so far, which are numbered from 0. */
    uint64_t recovered_at; /* A loss of a packet below this belongs to the last decrease. */
};

struct reno reno_new(void);

/* Returns false if the window is full, and otherwise gives the next packet's number. */
bool reno_send(struct reno *reno, uint64_t *number);

void reno_on_ack(struct reno *reno);
void reno_on_loss(struct reno *reno, uint64_t number);

#endif
