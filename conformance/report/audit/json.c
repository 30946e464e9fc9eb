/* An audit as the JSON that docs/audit.md describes. */
#include "audit.h"
#include "common/address.h"
#include "report/audit/common/writing.h"

static json_t *write_cause(const struct cause *cause)
{
    json_t *json =
        json_pack("{ss so so so so ss}", "kind", cause_names[cause->kind], "context",
                  json_count(cause->context), "cost_ns", json_count(cause->cost), "start_ns",
                  json_count(cause->start), "end_ns", json_count(cause->end), "text", cause->text);
    json_t *evidence = add_member(json, "evidence", json_object());
    json_t *ports = cause->ports ? add_member(evidence, "ports", json_array()) : NULL;

    for (size_t i = 0; i < MAX_EVIDENCE && cause->evidence[i].name; i++)
        set_count(evidence, cause->evidence[i].name, cause->evidence[i].value);
    for (guint i = 0; cause->ports && i < cause->ports->len; i++)
        json_array_append_new(ports, json_integer(*AT(cause->ports, int, i)));
    return json;
}

static void add_diagnosis(json_t *json, const struct diagnosis *diagnosis)
{
    json_t *causes = add_member(json, "diagnosis", json_array());

    for (guint i = 0; i < diagnosis->causes->len; i++)
        json_array_append_new(causes, write_cause(AT(diagnosis->causes, struct cause, i)));
    if (diagnosis->unexplained.length > 0) {
        json_t *unexplained = add_member(json, "unexplained", json_object());

        set_count(unexplained, "context", diagnosis->unexplained.context);
        set_count(unexplained, "length_ns", diagnosis->unexplained.length);
        set_count(unexplained, "duration_ns", diagnosis->unexplained.duration);
    }
    if (diagnosis->limits->len > 0)
        set_text(json, "diagnosis_limits", diagnosis->limits->str);
}

static json_t *write_violation(const struct rule_result *result, guint index,
                               const struct input *input)
{
    const struct listed_violation *violation =
        AT(result->violations, struct listed_violation, index);
    const struct input_file *file = input_file_of(input, violation->frame);
    g_autofree char *name = text_one_line(file->path);

    return json_pack("{ss ss ss so so so* ss ss so}", "requirement", result->rule->id, "text",
                     result->rule->text, "device", violation->device.text, "frame",
                     json_count(violation->frame), "time_ns", json_count(violation->time),
                     "context", violation->context != NEVER ? json_count(violation->context) : NULL,
                     "message", violation->message, "file", name, "file_frame",
                     json_count(violation->frame - file->frames_before));
}

static void add_findings(json_t *json, const struct findings *findings, const struct input *input)
{
    json_t *violations = add_member(json, "violations", json_array());
    json_t *broken = add_member(json, "broken", json_object());
    json_t *checked = add_member(json, "checked", json_object());
    json_t *not_checkable = add_member(json, "not_checkable", json_array());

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
}

static void add_input(json_t *json, const struct input *input)
{
    json_t *files = add_member(json, "files", json_array());
    json_t *warnings = add_member(json, "warnings", json_array());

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
        return audit->results.findings->rules_broken > 0 ? "warn" : "pass";
    return audit->conclusion == NO_VERDICT ? "not_checkable" : "fail";
}

char *audit_json(const struct audit *audit)
{
    const struct audit_results *results = &audit->results;
    const struct pass *pass = results->pass;
    g_autoptr(json_t) json = json_pack("{si ss}", "format", 1, "verdict", verdict_of(audit));

    set_count(json, "frames", pass->input->frames);
    set_count(json, "duration_ns", pass->duration);
    set_count(json, "cut", results->cut);
    set_count(json, "damaged", results->damaged);
    json_t *damaged = add_member(json, "damaged_frames", json_array());

    for (guint i = 0; i < results->damaged_frames->len; i++)
        json_array_append_new(damaged, json_count(*AT(results->damaged_frames, uint64_t, i)));
    set_count(json, "copies", results->copies);
    set_count(json, "extracted", pass->extracted);
    add_input(json, pass->input);
    add_findings(json, results->findings, pass->input);
    if (audit->completeness.device)
        set_text(json, "complete_at", address_show(audit->completeness.device).text);
    if (audit->reason)
        set_text(json, "reason", audit->reason->message);
    add_diagnosis(json, results->diagnosis);
    for (guint i = 0; i < audit->auditors->len; i++) {
        const struct auditor *auditor = audit->auditors->pdata[i];

        auditor->add_json(auditor, json);
    }
    return json_dumps(json, JSON_INDENT(1));
}
