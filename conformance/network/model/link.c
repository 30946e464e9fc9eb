#include "link.h"

#include <math.h>

/* The states of netem's four-state model. The Gilbert-Elliott model uses the first two. */
enum {
    GOOD,
    BAD,
    GOOD_IN_BURST,
    LONE_LOSS,
};

/* netem's distribution tables end here, in standard deviations. */
#define FURTHEST_DRAW 4.0

void link_configure(struct link *link, const struct netem *netem, uint64_t seed)
{
    *link = (struct link){
        .netem = *netem,
        .queued = link->queued,
        .last_departure = link->last_departure,
        .last_draw = {0.5, 0.5, 0.5, 0.5, 0.5},
    };
    link_reseed(link, seed);
}

void link_reseed(struct link *link, uint64_t seed)
{
    link->prng.state = prng_mix(seed, link->netem.seed);
}

/* Like the kernel's, a correlated draw leans to the middle, so rare events become rarer still. */
static double draw(struct link *link, double correlation, double *last)
{
    *last = prng_fraction(&link->prng) * (1 - correlation) + *last * correlation;
    return *last;
}

static bool happens(struct link *link, struct netem_chance chance, double *last)
{
    return chance.probability > 0 && draw(link, chance.correlation, last) < chance.probability;
}

static bool state_model_loses(struct link *link)
{
    const struct netem *netem = &link->netem;
    double sample = prng_fraction(&link->prng);

    switch (link->loss_state) {
    case GOOD:
        if (sample < netem->state.p14 + netem->state.p13)
            link->loss_state = sample < netem->state.p14 ? LONE_LOSS : BAD;
        break;
    case GOOD_IN_BURST:
        if (sample < netem->state.p23)
            link->loss_state = BAD;
        break;
    case BAD:
        if (sample < netem->state.p32 + netem->state.p31)
            link->loss_state = sample < netem->state.p32 ? GOOD_IN_BURST : GOOD;
        break;
    default:
        link->loss_state = GOOD;
    }
    return link->loss_state == BAD || link->loss_state == LONE_LOSS;
}

static bool gilbert_model_loses(struct link *link)
{
    const struct netem *netem = &link->netem;
    bool bad = link->loss_state == BAD;

    if (prng_fraction(&link->prng) < (bad ? netem->gilbert.to_good : netem->gilbert.to_bad))
        link->loss_state = bad ? GOOD : BAD;
    return prng_fraction(&link->prng) <
           (bad ? netem->gilbert.loss_when_bad : netem->gilbert.loss_when_good);
}

static bool loses(struct link *link)
{
    if (link->netem.loss_model == NETEM_LOSS_STATE)
        return state_model_loses(link);
    if (link->netem.loss_model == NETEM_LOSS_GILBERT_ELLIOTT)
        return gilbert_model_loses(link);
    return happens(link, link->netem.loss, &link->last_draw.loss);
}

/* Tukey's lambda approximation of the normal quantile function. */
static double normal_at(double quantile)
{
    return 4.91 * (pow(quantile, 0.14) - pow(1 - quantile, 0.14));
}

/* Of shape 3, moved to a mean of 0. */
static double pareto_at(double quantile)
{
    return (1 / cbrt(1 - quantile) - 1.5) * 4 / 3;
}

static double deviation_at(enum netem_distribution distribution, double quantile)
{
    switch (distribution) {
    case NETEM_NORMAL:
        return normal_at(quantile);
    case NETEM_PARETO:
        return pareto_at(quantile);
    case NETEM_PARETO_NORMAL:
        return (normal_at(quantile) + 3 * MIN(pareto_at(quantile), FURTHEST_DRAW)) / 4;
    default:
        return 2 * quantile - 1;
    }
}

/* The kernel takes a correlated 32-bit draw modulo the jitter's range in nanoseconds, so the
 * correlation shows only if that range is wide. With another distribution it takes the draw modulo
 * the size of a small table, which leaves none. */
static double draw_jitter_quantile(struct link *link)
{
    const struct netem *netem = &link->netem;
    double range = 2 * (double)netem->jitter;

    if (netem->delay_correlation <= 0 || netem->distribution != NETEM_UNIFORM)
        return prng_fraction(&link->prng);
    return fmod(draw(link, netem->delay_correlation, &link->last_draw.delay) * 0x1p32, range) /
           range;
}

static uint64_t draw_delay(struct link *link)
{
    const struct netem *netem = &link->netem;

    if (netem->jitter == 0)
        return netem->delay;
    double deviation = deviation_at(netem->distribution, draw_jitter_quantile(link));
    double delay = (double)netem->delay +
                   (double)netem->jitter * CLAMP(deviation, -FURTHEST_DRAW, FURTHEST_DRAW);

    return delay > 0 ? (uint64_t)delay : 0;
}

/* A reordered packet skips the delay. With a rate, jitter does not reorder. */
static uint64_t departure(struct link *link, uint64_t now, uint64_t size)
{
    const struct netem *netem = &link->netem;

    if (++link->since_reordered >= netem->gap &&
        happens(link, netem->reorder, &link->last_draw.reorder)) {
        link->since_reordered = 0;
        return now;
    }
    uint64_t time = now + draw_delay(link);

    if (netem->rate == 0)
        return time;
    uint64_t counted = (uint64_t)MAX((int64_t)size + netem->overhead, 0);

    link->last_departure = MAX(time, link->last_departure) + counted * 8 * SECOND / netem->rate;
    return link->last_departure;
}

struct outcome link_enter(struct link *link, uint64_t now, uint64_t size, enum ecn_codepoint ecn)
{
    struct outcome outcome = {0};
    bool may_mark = link->netem.marks_ecn && ecn != ECN_NOT_ECT;
    unsigned copies = 1 + happens(link, link->netem.duplicate, &link->last_draw.duplicate);
    bool is_chosen[2] = {loses(link)};

    copies -= is_chosen[0] && !may_mark;
    if (copies == 2) { /* The kernel enqueues the duplicate anew, with the mark of the original. */
        is_chosen[1] = loses(link) || is_chosen[0];
        copies -= is_chosen[1] && !may_mark;
    }
    outcome.cause = copies == 0 ? DROP_LOSS : DROP_QUEUE_FULL;
    for (; outcome.copies < copies && link->queued < link->netem.limit; outcome.copies++) {
        outcome.copy[outcome.copies].marked = may_mark && is_chosen[outcome.copies];
        outcome.copy[outcome.copies].corrupted =
            happens(link, link->netem.corrupt, &link->last_draw.corrupt);
        outcome.copy[outcome.copies].leaves_at = departure(link, now, size);
        link->queued++;
    }
    return outcome;
}

void link_leave(struct link *link)
{
    link->queued--;
}
