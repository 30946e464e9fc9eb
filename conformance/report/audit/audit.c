#include "audit.h"

#include "protocols/srd/flows/psn_history.h"
#include "report/audit/roce/auditor.h"
#include "report/audit/srd/auditor.h"

enum {
    MOST_ROWS = 1500000, /* of a history; a packet takes about one */
};

static void free_auditor(void *pointer)
{
    struct auditor *auditor = pointer;

    auditor->free(auditor);
}

static bool read_capture(struct audit *audit, GError **error)
{
    g_autoptr(GPtrArray) listeners = g_ptr_array_new();

    for (guint i = 0; i < audit->auditors->len; i++) {
        const struct auditor *auditor = audit->auditors->pdata[i];

        findings_add_rules(audit->results.findings, auditor->requirements);
        g_ptr_array_add(listeners, auditor->listener);
    }
    g_ptr_array_add(listeners, NULL);
    return pass_run(audit->results.pass, (struct listener **)listeners->pdata, error);
}

static bool finish_auditors(struct audit *audit, GError **error)
{
    uint64_t dropped = audit->results.pass->input->dropped;

    for (guint i = 0; i < audit->auditors->len; i++) {
        struct auditor *auditor = audit->auditors->pdata[i];

        if (*auditor->found == 0)
            continue;
        g_ptr_array_add(audit->present, auditor);
        if (!auditor->finish(auditor, error))
            return false;
    }
    return !audit->completeness.device || audit->present->len == 0 || dropped == 0 ||
           fail(error, "--complete-at: the capturing program dropped %" PRIu64 " frames", dropped);
}

static void conclude(struct audit *audit)
{
    struct findings *findings = audit->results.findings;

    if (audit->present->len == 0) {
        pass_fail_for_lack_of(audit->results.pass, "SRD packet", &audit->reason);
        g_ptr_array_add(audit->present, audit->auditors->pdata[0]);
    }
    for (guint i = 0; i < audit->auditors->len; i++) {
        const struct auditor *auditor = audit->auditors->pdata[i];

        if (!g_ptr_array_find(audit->present, auditor, NULL))
            findings_remove_rules(findings, auditor->requirements);
    }
    const struct auditor *first = audit->present->pdata[0];

    if (findings->rules_checked > 0) {
        audit->conclusion = findings->breaks_a_must ? DOES_NOT_CONFORM : CONFORMS;
        return;
    }
    audit->conclusion = NO_VERDICT;
    if (!audit->reason && first->has_packets(first, &audit->reason))
        fail(&audit->reason,
             "no rule is checkable, since the snap length cut every %s packet; " SNAP_ADVICE,
             first->protocol);
}

struct audit *audit_run(const struct audit_options *options, GError **error)
{
    const struct pass_options files = {options->paths, options->selectors, options->extract, NULL};
    struct pass *pass = pass_open(&files, error);

    if (!pass)
        return NULL;
    struct audit *audit = g_new0(struct audit, 1);

    audit->results = (struct audit_results){
        .pass = pass,
        .findings = findings_new(),
        .diagnosis = diagnosis_new(),
        .history = options->keeps_history ? psn_history_new(MOST_ROWS) : NULL,
        .damaged_frames = g_array_new(false, false, sizeof(uint64_t)),
    };
    audit->completeness = options->completeness;
    audit->present = g_ptr_array_new();
    audit->auditors = g_ptr_array_new_with_free_func(free_auditor);
    g_ptr_array_add(audit->auditors, srd_auditor_new(&audit->results, &audit->completeness));
    g_ptr_array_add(audit->auditors, roce_auditor_new(&audit->results, &audit->completeness));
    if (read_capture(audit, error) && finish_auditors(audit, error))
        conclude(audit);
    else
        audit_free(g_steal_pointer(&audit));
    return audit;
}

void audit_free(struct audit *audit)
{
    g_ptr_array_unref(audit->present);
    g_ptr_array_unref(audit->auditors);
    g_array_unref(audit->results.damaged_frames);
    g_clear_pointer(&audit->results.history, history_free);
    diagnosis_free(audit->results.diagnosis);
    findings_free(audit->results.findings);
    pass_free(audit->results.pass);
    g_clear_error(&audit->reason);
    g_free(audit);
}
