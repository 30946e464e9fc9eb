/* The longest times for which a context had something to deliver and got nothing through.
 *
 * A stall is inferred from packets that were seen, never from ones that were not. So a reply that
 * the capture lacks does not turn the idle time after it into a stall. */
#ifndef FLOWS_STALLS_H
#define FLOWS_STALLS_H

#include "common/units.h"

enum {
    STALLS_KEPT = 5,
};

/* A stall with several kinds of symptom gets the cause that comes last here. */
enum stall_cause {
    STALL_SLOW_REPLY,
    STALL_OPENING,
    STALL_LOSS,
    STALL_RNR,
    STALL_CAUSES,
};

/* A point in a capture. */
struct position {
    uint64_t time;
    uint64_t frame; /* 0 for none */
};

struct stall {
    uint64_t context; /* its number */
    struct position start;
    struct position end;
    enum stall_cause cause;
    uint64_t symptoms; /* the repeated OPENs, retransmissions or RNRs that were seen meanwhile */
    bool recovered;    /* something got through at its end */
};

/* The longest first. */
struct stalls {
    struct stall worst[STALLS_KEPT];
    size_t count;
};

/* All of a context's stalls that have one cause. */
struct stall_total {
    uint64_t length;
    uint64_t start; /* of the first */
    uint64_t end;   /* of the last */
};

/* One for each context. Starts zeroed. */
struct stall_detector {
    uint64_t round_trip;      /* the least so far, or 0 */
    struct position progress; /* where something last got through */
    struct stall current;     /* the stall since then; there is none if it has no symptoms */
    struct stall_total totals[STALL_CAUSES];
};

uint64_t stall_length(const struct stall *stall);

/* Notes a repeated OPEN, a retransmission or an RNR, for a packet that has waited since then. */
void stalls_on_symptom(struct stall_detector *detector, enum stall_cause cause,
                       struct position since, struct position now);

/* Something got through that had been waiting since then. */
void stalls_on_progress(struct stalls *stalls, struct stall_detector *detector, uint64_t context,
                        struct position since, struct position now);

/* The context was reset or has ended. */
void stalls_on_end(struct stalls *stalls, struct stall_detector *detector, uint64_t context);

#endif
