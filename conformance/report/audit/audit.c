#include "audit.h"

#include "findings.h"
#include "protocols/srd/flows/psn_history.h"
#include "summary.h"

enum {
    DAMAGED_LISTED = 100,
    MOST_ROWS = 1500000, /* of a history; a packet takes about one */
};

struct auditor {
    struct audit *audit;
    struct flow_tracker *tracker;
};

static void on_observation(void *owner, const struct observation *observation)
{
    struct auditor *auditor = owner;
    struct audit *audit = auditor->audit;

    findings_feed(audit->findings, observation);
    flow_tracker_record(auditor->tracker, observation);
    audit->ud_packets += observation->packet.type == WIRE_UD;
    if (observation->condition == PACKET_DAMAGED && audit->damaged_frames->len < DAMAGED_LISTED)
        g_array_append_vals(audit->damaged_frames, &observation->frame, 1);
}

static void on_psn_final(void *owner, const struct context *context,
                         const struct psn_record *record)
{
    psn_history_add(((struct audit *)owner)->history, context, record);
}

static void on_closed(void *owner, const struct context *context)
{
    summary_add(((struct audit *)owner)->summary, context);
}

static void conclude(struct audit *audit)
{
    audit->conclusion = findings_finish(audit->findings);
    if (audit->conclusion == NO_VERDICT && scan_has_packets(audit->scan, &audit->reason))
        fail(&audit->reason,
             "no rule is checkable, since the snap length cut every SRD packet; " SNAP_ADVICE);
}

struct audit *audit_run(const struct audit_options *options, GError **error)
{
    struct audit *audit = g_new0(struct audit, 1);

    audit->damaged_frames = g_array_new(false, false, sizeof(uint64_t));
    audit->findings = findings_new(options);
    audit->summary = summary_new();
    audit->history = options->keeps_history ? psn_history_new(MOST_ROWS) : NULL;
    struct flow_tracker_hooks hooks = {audit->history ? on_psn_final : NULL, on_closed, audit};
    struct auditor auditor = {audit, flow_tracker_new(hooks)};
    struct scan_options scan_options = {
        options->paths,
        options->selectors,
        options->extract,
        auditor.tracker,
        on_observation,
        &auditor,
        NULL,
    };

    audit->scan = scan_run(&scan_options, error);
    if (audit->scan && (audit->scan->found == 0 ||
                        findings_check_completeness(audit->findings, audit->scan->input, error))) {
        conclude(audit);
        summary_finish(audit->summary, auditor.tracker);
    } else {
        audit_free(g_steal_pointer(&audit));
    }
    flow_tracker_free(auditor.tracker);
    return audit;
}

void audit_free(struct audit *audit)
{
    g_clear_pointer(&audit->scan, scan_free);
    g_array_unref(audit->damaged_frames);
    findings_free(audit->findings);
    summary_free(audit->summary);
    g_clear_pointer(&audit->history, history_free);
    g_clear_error(&audit->reason);
    g_free(audit);
}
