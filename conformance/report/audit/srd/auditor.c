#include "protocols/srd/flows/psn_history.h"
#include "state.h"

static void on_observation(void *owner, const struct observation *observation)
{
    struct srd_auditor *auditor = owner;

    checks_feed(auditor->checks, observation);
    flow_tracker_record(auditor->tracker, observation);
    auditor->ud_packets += observation->packet.type == WIRE_UD;
    if (observation->condition == PACKET_DAMAGED)
        results_add_damaged(auditor->results, observation->frame);
}

static void on_psn_final(void *owner, const struct context *context,
                         const struct psn_record *record)
{
    psn_history_add(((struct srd_auditor *)owner)->results->history, context, record);
}

static void on_closed(void *owner, const struct context *context)
{
    struct srd_auditor *auditor = owner;

    summary_add(auditor->summary, context);
    find_causes(auditor->results->diagnosis, &auditor->blind_spots, context);
}

static bool finish(struct auditor *base, GError **error)
{
    struct srd_auditor *auditor = (struct srd_auditor *)base;
    struct audit_results *results = auditor->results;
    const struct summary *summary = auditor->summary;
    const struct scan *scan = auditor->scan;

    summary_finish(auditor->summary, auditor->tracker);
    results->cut += scan->taken[PACKET_TRUNCATED] + scan->taken[PACKET_HEADER_TRUNCATED];
    results->copies += scan->copies;
    diagnosis_add_transfer(results->diagnosis, summary->totals.accepted_bytes, summary->first_time,
                           summary->last_time);
    explain_blind_spots(results->diagnosis, &auditor->blind_spots);
    return checks_finish(auditor->checks, error);
}

static bool has_packets(const struct auditor *base, GError **error)
{
    return scan_has_packets(((const struct srd_auditor *)base)->scan, error);
}

static void free_auditor(struct auditor *base)
{
    struct srd_auditor *auditor = (struct srd_auditor *)base;

    scan_free(auditor->scan);
    flow_tracker_free(auditor->tracker);
    checks_free(auditor->checks);
    summary_free(auditor->summary);
    g_free(auditor);
}

struct auditor *srd_auditor_new(struct audit_results *results,
                                const struct completeness *completeness)
{
    struct srd_auditor *auditor = g_new0(struct srd_auditor, 1);
    struct flow_tracker_hooks hooks = {results->history ? on_psn_final : NULL, on_closed, auditor};

    auditor->results = results;
    auditor->checks = checks_new(results->findings, completeness);
    auditor->summary = summary_new();
    auditor->tracker = flow_tracker_new(hooks);
    auditor->scan =
        scan_new(results->pass, (struct scan_options){auditor->tracker, on_observation, auditor});
    auditor->base = (struct auditor){
        .protocol = "SRD",
        .requirements = requirements_of_srd(),
        .listener = &auditor->scan->listener,
        .found = &auditor->scan->found,
        .finish = finish,
        .has_packets = has_packets,
        .add_counts = srd_add_counts,
        .add_details = srd_add_details,
        .add_json = srd_add_json,
        .free = free_auditor,
    };
    return &auditor->base;
}
