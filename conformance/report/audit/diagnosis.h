/* Why a transfer took as long as it did. docs/audit.md explains each kind of cause. */
#ifndef AUDIT_DIAGNOSIS_H
#define AUDIT_DIAGNOSIS_H

#include "protocols/srd/flows/flow_tracker.h"

enum cause_kind {
    CAUSE_DEAD_PORTS,
    CAUSE_LOSSY_PORTS,
    CAUSE_SLOW_PORTS,
    CAUSE_RANDOM_LOSS,
    CAUSE_OUTAGE,
    CAUSE_UNSEEN_LOSS,
    CAUSE_RATE_DROP,
    CAUSE_QUEUEING,
    CAUSE_RNR,
    CAUSE_WINDOW,
    CAUSE_APPLICATION,
    CAUSE_SPURIOUS,
    CAUSE_KINDS,
};

extern const char *const cause_names[CAUSE_KINDS];

enum {
    MAX_EVIDENCE = 4,
};

struct cause {
    enum cause_kind kind;
    uint64_t cost; /* an estimate of the time that it took */
    uint64_t start;
    uint64_t end;
    char *text; /* whole sentences */
    struct {
        const char *name; /* NULL after the last */
        uint64_t value;
    } evidence[MAX_EVIDENCE];
    GArray *ports; /* of int; or NULL */
    uint64_t context;
};

struct diagnosis {
    GArray *causes; /* of all contexts, the most costly first */
    /* The contexts with data whose capture was not taken near the sender, or that are too many. */
    uint64_t far_from_sender;
    uint64_t without_timeline;
};

struct diagnosis *diagnosis_new(void);
void diagnosis_free(struct diagnosis *diagnosis);

/* Takes a context that has been closed. */
void diagnosis_add(struct diagnosis *diagnosis, const struct context *context);

/* Says what the capture cannot show, in sentences; or gives NULL. */
char *diagnosis_limits(const struct diagnosis *diagnosis);

#endif
