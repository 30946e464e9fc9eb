#include "baseline.h"

#include "number.h"

enum {
    LEAST_PEAK = 32, /* fewer packets than this might not show in a queue */
    FAR_BELOW_DIVISOR = 4,
    ROUNDS_BEFORE_A_TRIAL = 16, /* in which a real queue settles */
};

void srd_baseline_reset(struct srd_baseline *baseline, srd_time rtt)
{
    *baseline = (struct srd_baseline){.rtt = rtt};
}

void srd_baseline_observe(struct srd_baseline *baseline, srd_time smoothed)
{
    baseline->rtt = srd_min(baseline->rtt, smoothed);
}

static void judge_trial(struct srd_baseline *baseline, struct srd_outcome round)
{
    if (!round.is_starting)
        srd_baseline_reset(baseline, srd_min(baseline->former, baseline->rtt));
    else if (round.packets >= baseline->peak)
        srd_baseline_reset(baseline, baseline->rtt);
}

bool srd_baseline_review(struct srd_baseline *baseline, struct srd_outcome round)
{
    if (baseline->former) {
        judge_trial(baseline, round);
        return false;
    }
    if (round.was_calm)
        baseline->peak = (uint32_t)srd_max(baseline->peak, round.packets);
    bool is_low =
        baseline->peak >= LEAST_PEAK && round.packets < baseline->peak / FAR_BELOW_DIVISOR;

    baseline->low_rounds = is_low ? baseline->low_rounds + 1 : 0;
    if (baseline->low_rounds < ROUNDS_BEFORE_A_TRIAL)
        return false;
    baseline->former = baseline->rtt;
    baseline->rtt = round.smoothed;
    return true;
}
