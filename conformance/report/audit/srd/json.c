/* SRD's part of the JSON that docs/audit.md describes. */
#include "state.h"

static json_t *write_times(const struct time_stats *times)
{
    if (times->samples == 0)
        return json_null();
    return json_pack("{so so so so}", "samples", json_count(times->samples), "least",
                     json_count(times->least), "mean", json_count(time_stats_mean(times)), "most",
                     json_count(times->most));
}

static void add_metrics(json_t *json, const struct metrics *metrics)
{
    set_count(json, "packets", metrics->packets);
    for (enum count count = 0; count < COUNT_END; count++)
        set_count(json, count_names[count], metrics->counts[count]);
    set_count(json, "accepted_bytes", metrics->accepted_bytes);
    json_t *rejections = add_member(json, "rejections", json_object());

    for (uint64_t verdict = 0; verdict <= STATUS_END; verdict++) {
        if (metrics->rejections[verdict] > 0)
            set_count(rejections, summary_rejection_name(verdict).text,
                      metrics->rejections[verdict]);
    }
    json_object_set_new(json, "rtt_ns", write_times(&metrics->round_trips));
}

static json_t *write_path(const struct port_metrics *port, enum port_state state)
{
    static const char *const states[] = {[PORT_FAILING] = "failing", [PORT_SLOW] = "slow"};

    return json_pack("{si so so so ss*}", "port", port->port, "packets", json_count(port->packets),
                     "lost", json_count(port->lost), "rtt_ns", write_times(&port->round_trips),
                     "state", states[state]);
}

static json_t *write_context(const struct listed_context *listed, bool with_paths)
{
    static const char *const gap_names[GAP_END] = {"no_grant", "no_replies", "no_data",
                                                   "missed_frames"};
    const struct context *context = &listed->context;
    guint ports = context->ports ? context->ports->len : 0;
    json_t *json = json_pack(
        "{so ss ss so* so so so so}", "number", json_count(context->number), "sender",
        address_show(&context->sender).text, "receiver", address_show(&context->receiver).text,
        "token", context->token ? json_sprintf("0x%016" PRIx64, context->token) : NULL,
        "first_frame", json_count(context->first_frame), "last_frame",
        json_count(context->last_frame), "start_ns", json_count(context->first_time), "end_ns",
        json_count(context->last_time));

    json_object_set_new(json, "stateless", json_boolean(context->is_stateless));
    add_metrics(json, &context->metrics);
    set_count(json, "goodput_bps", (uint64_t)summary_goodput_of(context));
    json_t *gaps = add_member(json, "gaps", json_array());

    for (enum gap gap = 0; gap < GAP_END; gap++) {
        if (listed->gaps[gap])
            json_array_append_new(gaps, json_string(gap_names[gap]));
    }
    set_count(json, "ports", ports);
    if (!with_paths)
        return json;
    json_t *paths = add_member(json, "paths", json_array());

    for (guint i = 0; i < ports; i++)
        json_array_append_new(
            paths, write_path(AT(context->ports, struct port_metrics, i), listed->port_states[i]));
    return json;
}

static json_t *write_stall(const struct stall *stall)
{
    static const char *const causes[] = {"slow_reply", "opening", "loss", "rnr"};

    return json_pack("{so so so so so ss so sb}", "context", json_count(stall->context), "start_ns",
                     json_count(stall->start.time), "length_ns", json_count(stall_length(stall)),
                     "first_frame", json_count(stall->start.frame), "last_frame",
                     json_count(stall->end.frame), "cause", causes[stall->cause], "signs",
                     json_count(stall->symptoms), "recovered", stall->recovered);
}

static void add_summary(json_t *json, const struct summary *summary)
{
    json_t *totals = add_member(json, "totals", json_object());
    json_t *stalls = add_member(json, "stalls", json_array());
    json_t *contexts = add_member(json, "contexts", json_array());

    set_count(totals, "contexts", summary->contexts);
    add_metrics(totals, &summary->totals);
    set_count(totals, "goodput_bps", (uint64_t)summary_goodput(summary));
    if (summary->totals.round_trips.samples > 0) {
        set_count(json_object_get(totals, "rtt_ns"), "median", summary->median_round_trip);
        set_count(json_object_get(totals, "rtt_ns"), "p99", summary->p99_round_trip);
    }
    for (size_t i = 0; i < summary->stalls.count; i++)
        json_array_append_new(stalls, write_stall(&summary->stalls.worst[i]));
    for (guint i = 0; i < summary->listed->len; i++)
        json_array_append_new(contexts, write_context(AT(summary->listed, struct listed_context, i),
                                                      i < CONTEXTS_WITH_PATHS));
}

void srd_add_json(const struct auditor *base, json_t *json)
{
    const struct srd_auditor *auditor = (const struct srd_auditor *)base;

    set_count(json, "srd_packets", scan_packets(auditor->scan));
    set_count(json, "ud", auditor->ud_packets);
    set_count(json, "tunnel_messages", checks_tunnel_messages(auditor->checks));
    add_summary(json, auditor->summary);
}
