/* What an audit needs of each protocol, and what it offers in return. */
#ifndef AUDIT_AUDITOR_H
#define AUDIT_AUDITOR_H

#include "capture/pass.h"
#include "diagnosis.h"
#include "findings.h"
#include "protocols/history/history.h"

/* Filled by all auditors together. */
struct audit_results {
    struct pass *pass;
    struct findings *findings;
    struct diagnosis *diagnosis;
    struct history *history; /* or NULL */
    GArray *damaged_frames;  /* of uint64_t; only the first ones */
    uint64_t cut;            /* these three count packets */
    uint64_t damaged;
    uint64_t copies;
};

/* A device of which the capture is known to show every packet, as it saw them. */
struct completeness {
    const struct srdlab_address *device; /* or NULL */
    struct srdlab_timers timers;
};

/* The first member of a protocol's own auditor. */
struct auditor {
    const char *protocol;
    const GPtrArray *requirements;
    struct listener *listener;
    const uint64_t *found; /* its packets in the capture, selected or not */
    /* Adds to the results after the pass. False, with the reason, if the capture is plainly not as
     * complete as it was said to be. */
    bool (*finish)(struct auditor *auditor, GError **error);
    /* False, with the reason, if no packet was selected that could be read. */
    bool (*has_packets)(const struct auditor *auditor, GError **error);
    /* A phrase such as "12 SRD packets in 1 context", and indented lines to follow it. */
    void (*add_counts)(const struct auditor *auditor, GString *phrase, GString *lines);
    void (*add_details)(const struct auditor *auditor, GString *text);
    void (*add_json)(const struct auditor *auditor, json_t *json);
    void (*free)(struct auditor *auditor);
};

static inline void results_add_damaged(struct audit_results *results, uint64_t frame)
{
    const guint most_listed = 100;

    if (results->damaged++ < most_listed)
        g_array_append_val(results->damaged_frames, frame);
}

#endif
