/* RoCE's part of an audit, as text for people and as the JSON that docs/roce.md describes. */
#include "state.h"

enum {
    CONNECTIONS_SHOWN = 10,
};

void roce_add_counts(const struct auditor *base, GString *phrase, GString *lines)
{
    const struct roce_auditor *auditor = (const struct roce_auditor *)base;

    g_string_append_printf(phrase, "%s in %s",
                           COUNT(roce_scan_packets(auditor->scan), "RoCE packet"),
                           COUNT(auditor->connections, "connection"));
    if (auditor->others > 0)
        g_string_append_printf(lines, "  %s of no reliable connection, such as datagrams\n",
                               COUNT(auditor->others, "packet"));
    if (auditor->unmatched > 0)
        g_string_append_printf(lines, "  %s to requests that the capture lacks\n",
                               COUNT(auditor->unmatched, "response"));
}

static void add_nonzero(GString *text, uint64_t count, const char *noun)
{
    if (count > 0)
        g_string_append_printf(text, ", %s", COUNT(count, noun));
}

static void add_counts(GString *text, const struct roce_counts *counts)
{
    g_string_append_printf(text, "  %s, %s, %s", COUNT(counts->requests, "request"),
                           COUNT(counts->responses, "response"),
                           COUNT(counts->retransmissions, "retransmission"));
    add_nonzero(text, counts->duplicates, "duplicate");
    add_nonzero(text, counts->sequence_naks, "sequence NAK");
    add_nonzero(text, counts->rnr_naks, "RNR NAK");
    add_nonzero(text, counts->fatal_naks, "fatal NAK");
    add_nonzero(text, counts->cnps, "CNP");
    g_string_append_c(text, '\n');
}

static void add_connection(GString *text, const struct roce_metrics *metrics)
{
    g_string_append_printf(text, "\nConnection %" PRIu64 ": %s", metrics->number,
                           roce_show_device(&metrics->requester).text);
    if (metrics->requester_qp)
        g_string_append_printf(text, " QP 0x%06" PRIx32, metrics->requester_qp);
    g_string_append_printf(text, " -> %s QP 0x%06" PRIx32 ", frames %" PRIu64 " to %" PRIu64 "\n",
                           roce_show_device(&metrics->responder).text, metrics->responder_qp,
                           metrics->first_frame, metrics->last_frame);
    add_counts(text, &metrics->counts);
    if (metrics->round_trips.samples > 0)
        g_string_append_printf(text, "  round trip from the capture point: least %s, mean %s\n",
                               BRIEF(metrics->round_trips.least),
                               BRIEF(time_stats_mean(&metrics->round_trips)));
    if (metrics->is_uncertain)
        g_string_append(text, "  partly not checkable: another connection has similar PSNs, or "
                              "this one has unknown opcodes\n");
}

void roce_add_details(const struct auditor *base, GString *text)
{
    const struct roce_auditor *auditor = (const struct roce_auditor *)base;

    for (guint i = 0; i < MIN(auditor->listed->len, CONNECTIONS_SHOWN); i++)
        add_connection(text, AT(auditor->listed, struct roce_metrics, i));
    if (auditor->connections < 2)
        return;
    g_string_append_printf(text, "\nAll %" PRIu64 " connections", auditor->connections);
    if (auditor->connections > CONNECTIONS_SHOWN)
        g_string_append_printf(text, ", of which those above are the %d most troubled",
                               CONNECTIONS_SHOWN);
    g_string_append_c(text, '\n');
    add_counts(text, &auditor->totals);
}

static json_t *with_counts(json_t *json, const struct roce_counts *counts)
{
#define SET(name) set_count(json, #name, counts->name);
    ROCE_COUNTS(SET)
#undef SET
    return json;
}

static json_t *write_connection(const struct roce_metrics *metrics)
{
    json_t *json = json_pack(
        "{so ss ss so* so so so so so sb}", "number", json_count(metrics->number), "requester",
        roce_show_device(&metrics->requester).text, "responder",
        roce_show_device(&metrics->responder).text, "requester_qp",
        metrics->requester_qp ? json_count(metrics->requester_qp) : NULL, "responder_qp",
        json_count(metrics->responder_qp), "first_frame", json_count(metrics->first_frame),
        "last_frame", json_count(metrics->last_frame), "start_ns", json_count(metrics->first_time),
        "end_ns", json_count(metrics->last_time), "uncertain", metrics->is_uncertain);

    if (metrics->round_trips.samples > 0) {
        json_t *times = add_member(json, "rtt_ns", json_object());

        set_count(times, "samples", metrics->round_trips.samples);
        set_count(times, "least", metrics->round_trips.least);
        set_count(times, "mean", time_stats_mean(&metrics->round_trips));
    }
    return with_counts(json, &metrics->counts);
}

void roce_add_json(const struct auditor *base, json_t *json)
{
    const struct roce_auditor *auditor = (const struct roce_auditor *)base;

    set_count(json, "roce_packets", roce_scan_packets(auditor->scan));
    if (auditor->scan->found == 0)
        return;
    json_t *totals = add_member(json, "roce_totals", with_counts(json_object(), &auditor->totals));
    json_t *connections = add_member(json, "connections", json_array());

    set_count(totals, "connections", auditor->connections);
    set_count(totals, "unmatched", auditor->unmatched);
    set_count(totals, "others", auditor->others);
    for (guint i = 0; i < auditor->listed->len; i++)
        json_array_append_new(connections,
                              write_connection(AT(auditor->listed, struct roce_metrics, i)));
}
