#include "state.h"

enum {
    CONNECTIONS_LISTED = 1000,
};

static void on_violation(void *owner, const struct violation *violation)
{
    const struct roce_auditor *auditor = owner;

    findings_add(auditor->results->findings, violation,
                 (struct listed_violation){
                     .device = roce_show_device(violation->device),
                     .frame = violation->frame,
                     .noun = "connection",
                     .context = auditor->current ? auditor->current->metrics.number : NEVER,
                 });
}

static void on_packet(void *owner, struct roce_connection *connection,
                      const struct roce_packet *packet)
{
    struct roce_auditor *auditor = owner;
    const struct srdlab_address *device = auditor->checker.complete_at;

    auditor->has_seen_complete_device |=
        device && (address_equal(&packet->from, device) || address_equal(&packet->to, device));
    if (packet->condition == ROCE_DAMAGED)
        results_add_damaged(auditor->results, packet->frame);
    if (!connection && packet->condition <= ROCE_CUT && !packet->lacks_headers)
        (*(roce_is_response(packet->opcode->operation) ? &auditor->unmatched : &auditor->others))++;
    auditor->current = connection;
    roce_check_packet(&auditor->checker, connection, packet);
}

static void on_record(void *owner, struct roce_connection *connection, uint64_t psn,
                      const struct roce_record *record)
{
    struct roce_auditor *auditor = owner;

    auditor->current = connection;
    roce_check_record(&auditor->checker, connection, psn, record);
}

static bool is_more_troubled(const struct roce_counts *one, const struct roce_counts *other)
{
    if (one->fatal_naks != other->fatal_naks)
        return one->fatal_naks > other->fatal_naks;
    if (one->retransmissions != other->retransmissions)
        return one->retransmissions > other->retransmissions;
    return one->requests > other->requests;
}

static void on_closed(void *owner, struct roce_connection *connection)
{
    struct roce_auditor *auditor = owner;
    const struct roce_metrics *metrics = &connection->metrics;
    GArray *listed = auditor->listed;
    guint at = listed->len;

    auditor->connections++;
#define ADD(name) auditor->totals.name += metrics->counts.name;
    ROCE_COUNTS(ADD)
#undef ADD
    while (at > 0 &&
           is_more_troubled(&metrics->counts, &AT(listed, struct roce_metrics, at - 1)->counts))
        at--;
    g_array_insert_vals(listed, at, metrics, 1);
    g_array_set_size(listed, MIN(listed->len, CONNECTIONS_LISTED));
    roce_find_causes(auditor, connection);
}

static bool finish(struct auditor *base, GError **error)
{
    struct roce_auditor *auditor = (struct roce_auditor *)base;
    struct audit_results *results = auditor->results;
    const struct srdlab_address *device = auditor->checker.complete_at;
    uint64_t cut = auditor->scan->taken[ROCE_CUT] + auditor->scan->taken[ROCE_HEADER_CUT];

    results->cut += cut;
    results->copies += auditor->scan->copies;
    findings_count(results->findings, auditor->checker.log);
    roce_explain_blind_spots(auditor);
    if (device && !auditor->has_seen_complete_device)
        return fail(error,
                    "--complete-at: no RoCE packet passes %s; a RoCEv2 device has the port %d",
                    address_show(device).text, ROCE_PORT);
    return !device || cut == 0 ||
           fail(error, "--complete-at: the snap length cut %s", COUNT(cut, "RoCE packet"));
}

static bool has_packets(const struct auditor *base, GError **error)
{
    return roce_scan_has_packets(((const struct roce_auditor *)base)->scan, error);
}

static void free_auditor(struct auditor *base)
{
    struct roce_auditor *auditor = (struct roce_auditor *)base;

    roce_scan_free(auditor->scan);
    check_log_free(auditor->checker.log);
    g_array_unref(auditor->listed);
    g_free(auditor);
}

static void plot_transmission(void *owner, const struct roce_connection *connection,
                              const struct roce_transmission *transmission)
{
    const struct roce_auditor *auditor = owner;

    roce_add_transmission(auditor->results->history, connection, transmission);
}

static void plot_response(void *owner, const struct roce_connection *connection,
                          const struct roce_packet *packet, uint64_t bytes)
{
    const struct roce_auditor *auditor = owner;

    roce_add_response(auditor->results->history, connection, packet, bytes);
}

struct auditor *roce_auditor_new(struct audit_results *results,
                                 const struct completeness *completeness)
{
    struct roce_auditor *auditor = g_new0(struct roce_auditor, 1);
    const struct roce_hooks hooks = {
        .on_packet = on_packet,
        .on_transmission = results->history ? plot_transmission : NULL,
        .on_response = results->history ? plot_response : NULL,
        .on_record = on_record,
        .on_closed = on_closed,
        .owner = auditor,
    };

    auditor->results = results;
    auditor->scan = roce_scan_new(results->pass, hooks);
    auditor->checker = (struct roce_checker){check_log_new(on_violation, auditor),
                                             completeness->device, completeness->timers.latency};
    auditor->listed = g_array_new(false, false, sizeof(struct roce_metrics));
    auditor->base = (struct auditor){
        .protocol = "RoCE",
        .requirements = requirements_of_roce(),
        .listener = &auditor->scan->listener,
        .found = &auditor->scan->found,
        .finish = finish,
        .has_packets = has_packets,
        .add_counts = roce_add_counts,
        .add_details = roce_add_details,
        .add_json = roce_add_json,
        .free = free_auditor,
    };
    return &auditor->base;
}
