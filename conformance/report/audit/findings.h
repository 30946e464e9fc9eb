/* Which requirements a capture's packets break. The passive checker checks them, except that those
 * of the device of --complete-at go to the full monitor. */
#ifndef AUDIT_FINDINGS_H
#define AUDIT_FINDINGS_H

#include "audit.h"
#include "protocols/requirements/requirements.h"

struct listed_violation {
    struct srdlab_address device;
    uint64_t frame;
    uint64_t time;
    uint64_t context; /* its number, or NEVER if that is not known */
    char *message;
};

struct rule_result {
    const struct requirement *rule;
    uint64_t checked;   /* how often */
    uint64_t broken;    /* how often */
    GArray *violations; /* of struct listed_violation; only the first ones */
};

/* `checked`, `rules_checked` and `tunnel_messages` are set by findings_finish. */
struct findings {
    GArray *rules; /* of struct rule_result, one for each of requirements_all */
    unsigned rules_checked;
    unsigned rules_broken;
    uint64_t tunnel_messages;
    const struct srdlab_address *complete_at; /* the options' own, which must outlive this */

    /* The rest is private to findings.c. */
    struct check_log *log;
    struct passive_checker *passive;
    struct tunnel_checker *tunnel;
    const struct observation *current;
    /* For the device of --complete-at. */
    struct monitor *monitor;
    struct srdlab_timers timers;
    bool has_started;
    uint64_t now;
    char *contradiction;
};

struct findings *findings_new(const struct audit_options *options);
void findings_free(struct findings *findings);

/* Checks a packet that the flow tracker has identified and not yet recorded. */
void findings_feed(struct findings *findings, const struct observation *observation);

/* False, with the reason, if the capture is plainly not what --complete-at says it is. */
bool findings_check_completeness(const struct findings *findings, const struct input *input,
                                 GError **error);

/* Call it after the last packet. Returns NO_VERDICT if no rule could be checked. */
enum conclusion findings_finish(struct findings *findings);

#endif
