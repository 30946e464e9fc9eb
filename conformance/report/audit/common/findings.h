/* Which requirements the packets of a capture break. */
#ifndef AUDIT_FINDINGS_H
#define AUDIT_FINDINGS_H

#include "protocols/monitor/check.h"

struct listed_violation {
    struct label device;
    uint64_t frame;
    uint64_t time;
    const char *noun; /* the protocol's word for a context */
    uint64_t context; /* its number, or NEVER if that is not known */
    char *message;
};

struct rule_result {
    const struct requirement *rule;
    uint64_t checked;   /* how often */
    uint64_t broken;    /* how often */
    GArray *violations; /* of struct listed_violation; only the first ones */
};

struct findings {
    GArray *rules; /* of struct rule_result */
    unsigned rules_checked;
    unsigned rules_broken;
    bool breaks_a_must;
};

struct findings *findings_new(void);
void findings_free(struct findings *findings);

/* Both take an array of struct requirement. Those that are removed must not have been checked. */
void findings_add_rules(struct findings *findings, const GPtrArray *requirements);
void findings_remove_rules(struct findings *findings, const GPtrArray *requirements);

/* Fills in the violation's time and message. */
void findings_add(struct findings *findings, const struct violation *violation,
                  struct listed_violation listed);

/* Takes the counts of checks from a log, once the last packet has been checked. */
void findings_count(struct findings *findings, const struct check_log *log);

#endif
