#include "stalls.h"

/* In round trips: how long a wait with signs of trouble, or without, must be to count. */
enum {
    TROUBLED_WAIT = 2,
    QUIET_WAIT = 10,
};

uint64_t stall_length(const struct stall *stall)
{
    return time_since(stall->start.time, stall->end.time);
}

static void offer(struct stalls *stalls, struct stall stall, uint64_t context)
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

static struct moment later_of(struct moment a, struct moment b)
{
    return a.frame > b.frame ? a : b;
}

void stalls_on_trouble(struct stall_watch *watch, enum stall_cause cause, struct moment since,
                       struct moment now)
{
    struct stall *trouble = &watch->trouble;

    since = later_of(since, watch->progress);
    if (trouble->signs == 0 || since.frame < trouble->start.frame)
        trouble->start = since;
    if (cause > trouble->cause)
        trouble->signs = 0;
    trouble->cause = MAX(trouble->cause, cause);
    trouble->signs += cause == trouble->cause;
    trouble->end = now;
}

void stalls_on_end(struct stalls *stalls, struct stall_watch *watch, uint64_t context)
{
    if (watch->trouble.signs > 0 &&
        stall_length(&watch->trouble) > TROUBLED_WAIT * watch->round_trip)
        offer(stalls, watch->trouble, context);
    watch->trouble = (struct stall){0};
}

void stalls_on_progress(struct stalls *stalls, struct stall_watch *watch, uint64_t context,
                        struct moment since, struct moment now)
{
    struct stall *trouble = &watch->trouble;
    struct stall wait = {.start = later_of(since, watch->progress), .end = now, .recovered = true};

    /* A retry after RNR is a new PSN. Any other newcomer says nothing of those before it. */
    if (trouble->signs > 0 && (trouble->cause == STALL_RNR || since.frame <= trouble->end.frame)) {
        trouble->end = now;
        trouble->recovered = true;
    } else if (stall_length(&wait) > MAX(QUIET_WAIT * watch->round_trip, MILLISECOND)) {
        offer(stalls, wait, context);
    }
    stalls_on_end(stalls, watch, context);
    watch->progress = now;
}
