#include "stalls.h"

/* In round trips: how long a wait must be to count as a stall. */
enum {
    RTTS_WITH_SYMPTOMS = 2,
    RTTS_WITHOUT_SYMPTOMS = 10,
};

uint64_t stall_length(const struct stall *stall)
{
    return time_since(stall->start.time, stall->end.time);
}

static void keep_if_among_worst(struct stalls *stalls, struct stall stall, uint64_t context)
{
    size_t at = stalls->count;

    stall.context = context;
    for (; at > 0 && stall_length(&stalls->worst[at - 1]) < stall_length(&stall); at--) {
        if (at < STALLS_KEPT)
            stalls->worst[at] = stalls->worst[at - 1];
    }
    if (at < STALLS_KEPT)
        stalls->worst[at] = stall;
    stalls->count = MIN(stalls->count + 1, STALLS_KEPT);
}

static void record(struct stalls *stalls, struct stall_detector *detector, struct stall stall,
                   uint64_t context)
{
    struct stall_total *total = &detector->totals[stall.cause];

    total->start = total->length > 0 ? total->start : stall.start.time;
    total->end = stall.end.time;
    total->length += stall_length(&stall);
    keep_if_among_worst(stalls, stall, context);
}

static struct position later_of(struct position a, struct position b)
{
    return a.frame > b.frame ? a : b;
}

void stalls_on_symptom(struct stall_detector *detector, enum stall_cause cause,
                       struct position since, struct position now)
{
    struct stall *current = &detector->current;

    since = later_of(since, detector->progress);
    if (current->symptoms == 0 || since.frame < current->start.frame)
        current->start = since;
    if (cause > current->cause)
        current->symptoms = 0;
    current->cause = MAX(current->cause, cause);
    current->symptoms += cause == current->cause;
    current->end = now;
}

void stalls_on_end(struct stalls *stalls, struct stall_detector *detector, uint64_t context)
{
    if (detector->current.symptoms > 0 &&
        stall_length(&detector->current) > RTTS_WITH_SYMPTOMS * detector->round_trip)
        record(stalls, detector, detector->current, context);
    detector->current = (struct stall){0};
}

void stalls_on_progress(struct stalls *stalls, struct stall_detector *detector, uint64_t context,
                        struct position since, struct position now)
{
    struct stall *current = &detector->current;
    struct stall wait = {
        .start = later_of(since, detector->progress), .end = now, .recovered = true};

    current->recovered = true;
    /* A retry after RNR is a new PSN. Any other new PSN says nothing of those before it. */
    if (current->symptoms > 0 &&
        (current->cause == STALL_RNR || since.frame <= current->end.frame)) {
        current->end = now;
    } else if (stall_length(&wait) >
               MAX(RTTS_WITHOUT_SYMPTOMS * detector->round_trip, MILLISECOND)) {
        record(stalls, detector, wait, context);
    }
    stalls_on_end(stalls, detector, context);
    detector->progress = now;
}
