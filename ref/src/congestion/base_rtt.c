#include "congestion/base_rtt.h"

#include "support/number.h"

enum {
    MIN_PEAK = 32, /* Fewer packets than this might not show in a queue. */
    FAR_BELOW_DIVISOR = 4,
    ROUNDS_BEFORE_PROBE = 16, /* A real queue settles in this many. */
};

void srd_base_rtt_reset(struct srd_base_rtt *base, srd_time rtt)
{
    *base = (struct srd_base_rtt){.rtt = rtt};
}

void srd_base_rtt_observe(struct srd_base_rtt *base, srd_time smoothed)
{
    base->rtt = srd_min(base->rtt, smoothed);
}

static void evaluate_probe(struct srd_base_rtt *base, struct srd_round_summary round)
{
    if (!round.in_slow_start)
        srd_base_rtt_reset(base, srd_min(base->before_probe, base->rtt));
    else if (round.packets >= base->peak)
        srd_base_rtt_reset(base, base->rtt);
}

bool srd_base_rtt_review(struct srd_base_rtt *base, struct srd_round_summary round)
{
    if (base->before_probe) {
        evaluate_probe(base, round);
        return false;
    }
    if (round.met_target)
        base->peak = (uint32_t)srd_max(base->peak, round.packets);
    bool is_low = base->peak >= MIN_PEAK && round.packets < base->peak / FAR_BELOW_DIVISOR;

    base->low_rounds = is_low ? base->low_rounds + 1 : 0;
    if (base->low_rounds < ROUNDS_BEFORE_PROBE)
        return false;
    base->before_probe = base->rtt;
    base->rtt = round.smoothed;
    return true;
}
