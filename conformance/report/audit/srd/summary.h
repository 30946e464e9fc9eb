/* What happened in a capture, whether or not it broke a rule. */
#ifndef AUDIT_SUMMARY_H
#define AUDIT_SUMMARY_H

#include "causes.h"

enum {
    CONTEXTS_WITH_PATHS = 10, /* the first of the list, whose ports are shown one by one */
};

/* What the capture lacks of a context. */
enum gap {
    GAP_GRANT,
    GAP_REPLIES,
    GAP_DATA,
    GAP_FRAMES, /* data packets that were answered */
    GAP_END,
};

enum port_state {
    PORT_NORMAL,
    PORT_FAILING,
    PORT_SLOW,
};

struct listed_context {
    uint64_t weight;        /* its rank: the more it needs attention, the higher */
    struct context context; /* a copy, in which `ports` is the only valid pointer */
    bool gaps[GAP_END];
    enum port_state *port_states; /* one for each of `ports`; NULL beyond CONTEXTS_WITH_PATHS */
};

struct summary {
    struct metrics totals;
    uint64_t median_round_trip;
    uint64_t p99_round_trip;
    struct stalls stalls;
    uint64_t first_time; /* of any context; these two bound the time of the goodput */
    uint64_t last_time;
    uint64_t contexts;
    GArray *listed;        /* of struct listed_context, the heaviest first */
    uint64_t least_weight; /* that can still get on the list */
};

struct summary *summary_new(void);
void summary_free(struct summary *summary);

/* Takes a context that has been closed. */
void summary_add(struct summary *summary, const struct context *context);

/* Completes the summary once the tracker is closed. */
void summary_finish(struct summary *summary, const struct flow_tracker *tracker);

/* The bits a second that receivers accepted, in one context and in all; 0 if no time passed. */
double summary_goodput_of(const struct context *context);
double summary_goodput(const struct summary *summary);

/* The name of an index of `rejections` in struct metrics. */
struct label summary_rejection_name(uint64_t verdict);

#endif
