/* Why a transfer took as long as it did. docs/audit.md explains each kind of cause. */
#ifndef AUDIT_DIAGNOSIS_H
#define AUDIT_DIAGNOSIS_H

#include "common/units.h"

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
    CAUSE_GO_BACK_N,
    CAUSE_TIMEOUT,
    CAUSE_CNP,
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
    GArray *ports;    /* of int; or NULL */
    const char *noun; /* the protocol's word for a context */
    uint64_t context;
    uint64_t flow; /* its id in the history */
};

/* The part of a context's time for which neither a cause nor a busy link accounts. */
struct unexplained {
    uint64_t length;
    uint64_t opening;  /* the part in which it repeated its handshake */
    uint64_t duration; /* of the context */
    const char *noun;
    uint64_t context;
};

struct diagnosis {
    GArray *causes;                 /* of all contexts, the most costly first */
    GString *limits;                /* what the capture cannot show, in sentences */
    struct unexplained unexplained; /* the longest; its length is 0 if there is none */
    uint64_t accepted_bytes;
    uint64_t first_time; /* of any context; these two bound the time of the goodput */
    uint64_t last_time;
};

/* "from 1 ms to 2 ms", or "at 27.7 s" if the two would look the same. */
struct label cause_show_span(const struct cause *cause);

struct diagnosis *diagnosis_new(void);
void diagnosis_free(struct diagnosis *diagnosis);

/* Takes ownership of the cause's text and ports. */
void diagnosis_add(struct diagnosis *diagnosis, struct cause cause);

void diagnosis_add_unexplained(struct diagnosis *diagnosis, struct unexplained unexplained);

/* Whole sentences, or NULL if no time is unexplained. */
char *diagnosis_show_unexplained(const struct diagnosis *diagnosis);

void diagnosis_add_limit(struct diagnosis *diagnosis, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Takes the bytes that a receiver accepted, and the span of their context. */
void diagnosis_add_transfer(struct diagnosis *diagnosis, uint64_t bytes, uint64_t start,
                            uint64_t end);

/* In bits a second; 0 if no time passed. */
double goodput_of(uint64_t bytes, uint64_t start, uint64_t end);
double diagnosis_goodput(const struct diagnosis *diagnosis);

#endif
