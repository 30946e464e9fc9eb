#include "timers.h"

#include "protocol.h"

#include <glib.h>

static uint64_t within(uint64_t value, uint64_t least, uint64_t greatest)
{
    return CLAMP(value, least, greatest);
}

/* SRD-TIME-1 */
static void bring_within_bounds(struct srdlab_timers *timers)
{
    timers->deadline = within(timers->deadline, DEADLINE_LEAST, DEADLINE_GREATEST);
    timers->idle = within(timers->idle, 2 * timers->deadline, IDLE_GREATEST);
    timers->rto_max =
        within(timers->rto_max, RTO_MAX_LEAST, timers->deadline / RTO_MAX_PER_DEADLINE);

    uint64_t longest_delay = timers->rto_max / DELAYS_PER_RTO_MAX;

    timers->ack_delay = within(timers->ack_delay, 0, MIN(ACK_DELAY_GREATEST, longest_delay));
    timers->latency = within(timers->latency, 0, longest_delay);
    timers->rnr_max = within(timers->rnr_max, RNR_LEAST, RNR_GREATEST);
    timers->rnr_min = within(timers->rnr_min, RNR_LEAST, timers->rnr_max);
}

struct srdlab_timers timers_choose(const struct choices *choices,
                                   const struct srdlab_timers *wanted)
{
    struct srdlab_timers timers = {
        .deadline = choices->deadline,
        .idle = choices->idle,
        .rto_max = choices->rto_max,
        .rnr_min = choices->rnr_min,
        .rnr_max = choices->rnr_max,
    };

    if (wanted && choices->adopts_timers)
        timers = *wanted;
    timers.ack_delay = wanted && choices->adopts_ack_delay ? wanted->ack_delay : choices->ack_delay;
    timers.latency = choices->latency;
    bring_within_bounds(&timers);
    return timers;
}
