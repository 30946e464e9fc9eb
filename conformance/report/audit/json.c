/* An audit as the JSON that docs/audit.md describes. */
#include "common/json.h"
#include "common/text.h"
#include "findings.h"
#include "summary.h"

#include <inttypes.h>

static void set_count(json_t *object, const char *member, uint64_t count)
{
    json_object_set_new(object, member, json_count(count));
}

static void set_text(json_t *object, const char *member, const char *text)
{
    json_object_set_new(object, member, json_string(text));
}

/* Adds an empty object or array as a member, and returns it to be filled. */
static json_t *add(json_t *object, const char *member, json_t *container)
{
    json_object_set_new(object, member, container);
    return container;
}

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
    json_t *rejections = add(json, "rejections", json_object());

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
    json_t *gaps = add(json, "gaps", json_array());

    for (enum gap gap = 0; gap < GAP_END; gap++) {
        if (listed->gaps[gap])
            json_array_append_new(gaps, json_string(gap_names[gap]));
    }
    set_count(json, "ports", ports);
    if (!with_paths)
        return json;
    json_t *paths = add(json, "paths", json_array());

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

static json_t *write_cause(const struct cause *cause)
{
    json_t *json =
        json_pack("{ss so so so so ss}", "kind", cause_names[cause->kind], "context",
                  json_count(cause->context), "cost_ns", json_count(cause->cost), "start_ns",
                  json_count(cause->start), "end_ns", json_count(cause->end), "text", cause->text);
    json_t *evidence = add(json, "evidence", json_object());
    json_t *ports = cause->ports ? add(evidence, "ports", json_array()) : NULL;

    for (size_t i = 0; i < MAX_EVIDENCE && cause->evidence[i].name; i++)
        set_count(evidence, cause->evidence[i].name, cause->evidence[i].value);
    for (guint i = 0; cause->ports && i < cause->ports->len; i++)
        json_array_append_new(ports, json_integer(*AT(cause->ports, int, i)));
    return json;
}

static void add_diagnosis(json_t *json, const struct diagnosis *diagnosis)
{
    json_t *causes = add(json, "diagnosis", json_array());
    g_autofree char *limits = diagnosis_limits(diagnosis);

    for (guint i = 0; i < diagnosis->causes->len; i++)
        json_array_append_new(causes, write_cause(AT(diagnosis->causes, struct cause, i)));
    if (limits)
        set_text(json, "diagnosis_limits", limits);
}

static void add_summary(json_t *json, const struct summary *summary)
{
    json_t *totals = add(json, "totals", json_object());
    json_t *stalls = add(json, "stalls", json_array());
    json_t *contexts = add(json, "contexts", json_array());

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

static json_t *write_violation(const struct rule_result *result, guint index,
                               const struct input *input)
{
    const struct listed_violation *violation =
        AT(result->violations, struct listed_violation, index);
    const struct input_file *file = input_file_of(input, violation->frame);
    g_autofree char *name = text_one_line(file->path);

    return json_pack("{ss ss ss so so so* ss ss so}", "requirement", result->rule->id, "text",
                     result->rule->text, "device", address_show(&violation->device).text, "frame",
                     json_count(violation->frame), "time_ns", json_count(violation->time),
                     "context", violation->context != NEVER ? json_count(violation->context) : NULL,
                     "message", violation->message, "file", name, "file_frame",
                     json_count(violation->frame - file->frames_before));
}

static void add_findings(json_t *json, const struct findings *findings, const struct input *input)
{
    json_t *violations = add(json, "violations", json_array());
    json_t *broken = add(json, "broken", json_object());
    json_t *checked = add(json, "checked", json_object());
    json_t *not_checkable = add(json, "not_checkable", json_array());

    for (guint i = 0; i < findings->rules->len; i++) {
        const struct rule_result *result = AT(findings->rules, struct rule_result, i);

        if (result->checked > 0)
            set_count(checked, result->rule->id, result->checked);
        else
            json_array_append_new(not_checkable, json_string(result->rule->id));
        if (result->broken > 0)
            set_count(broken, result->rule->id, result->broken);
        for (guint j = 0; j < result->violations->len; j++)
            json_array_append_new(violations, write_violation(result, j, input));
    }
    if (findings->complete_at)
        set_text(json, "complete_at", address_show(findings->complete_at).text);
}

static void add_input(json_t *json, const struct input *input)
{
    json_t *files = add(json, "files", json_array());
    json_t *warnings = add(json, "warnings", json_array());

    for (guint i = 0; i < input->files->len; i++) {
        const struct input_file *file = AT(input->files, struct input_file, i);
        g_autofree char *name = text_one_line(file->path);

        json_array_append_new(files, json_pack("{ss so so}", "name", name, "first_frame",
                                               json_count(file->frames_before + 1), "frames",
                                               json_count(file->frames)));
    }
    for (guint i = 0; i < input->warnings->len; i++)
        json_array_append_new(warnings, json_string(input->warnings->pdata[i]));
}

static const char *verdict_of(const struct audit *audit)
{
    if (audit->conclusion == CONFORMS)
        return audit->findings->rules_broken > 0 ? "warn" : "pass";
    return audit->conclusion == NO_VERDICT ? "not_checkable" : "fail";
}

char *audit_json(const struct audit *audit)
{
    const struct scan *scan = audit->scan;
    g_autoptr(json_t) json = json_pack("{si ss}", "format", 1, "verdict", verdict_of(audit));

    set_count(json, "frames", scan->input->frames);
    set_count(json, "srd_packets", scan_packets(scan));
    set_count(json, "duration_ns", scan->duration);
    set_count(json, "ud", audit->ud_packets);
    set_count(json, "tunnel_messages", audit->findings->tunnel_messages);
    set_count(json, "cut", scan->taken[PACKET_TRUNCATED] + scan->taken[PACKET_HEADER_TRUNCATED]);
    set_count(json, "damaged", scan->taken[PACKET_DAMAGED]);
    json_t *damaged = add(json, "damaged_frames", json_array());

    for (guint i = 0; i < audit->damaged_frames->len; i++)
        json_array_append_new(damaged, json_count(*AT(audit->damaged_frames, uint64_t, i)));
    set_count(json, "copies", scan->copies);
    set_count(json, "extracted", scan->extracted);
    add_input(json, scan->input);
    add_findings(json, audit->findings, scan->input);
    if (audit->reason)
        set_text(json, "reason", audit->reason->message);
    add_diagnosis(json, audit->summary->diagnosis);
    add_summary(json, audit->summary);
    return json_dumps(json, JSON_INDENT(1));
}
