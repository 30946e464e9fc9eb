/* The longest times for which a context had something to deliver and got nothing through.
 *
 * That is told from packets that were seen, never from ones that were not, so a reply that the
 * observer missed does not turn the idle time after it into a stall. */
#ifndef FLOWS_STALLS_H
#define FLOWS_STALLS_H

#include "common/units.h"

enum {
    STALLS_KEPT = 5,
};

enum stall_cause {
    STALL_SLOW_REPLY,
    STALL_OPENING,
    STALL_LOSS,
    STALL_RNR,
};

struct moment {
    uint64_t time;
    uint64_t frame; /* 0 for none */
};

struct stall {
    uint64_t context;
    struct moment start;
    struct moment end;
    enum stall_cause cause;
    uint64_t signs; /* the repeated OPENs, retransmissions or RNRs that were seen meanwhile */
    bool recovered;
};

/* The longest first. */
struct stalls {
    struct stall worst[STALLS_KEPT];
    size_t count;
};

/* One for each context. Starts zeroed. */
struct stall_watch {
    uint64_t round_trip; /* the least so far, or 0 */
    struct moment progress;
    struct stall trouble; /* since then; none if it has no signs */
};

uint64_t stall_length(const struct stall *stall);

/* A sign of trouble, for something that has been waiting since then. */
void stalls_on_trouble(struct stall_watch *watch, enum stall_cause cause, struct moment since,
                       struct moment now);

/* Something got through that had been waiting since then. */
void stalls_on_progress(struct stalls *stalls, struct stall_watch *watch, uint64_t context,
                        struct moment since, struct moment now);

/* The context was reset or has ended. */
void stalls_on_end(struct stalls *stalls, struct stall_watch *watch, uint64_t context);

#endif
