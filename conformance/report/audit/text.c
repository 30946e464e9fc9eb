/* An audit as text for people. */
#include "audit.h"
#include "report/audit/common/writing.h"

enum {
    PORTS_SHOWN = 8,
    FRAMES_SHOWN = 5,
    CAUSES_SHOWN = 5,
};

static void add_head(GString *text, const struct audit *audit)
{
    const struct audit_results *results = &audit->results;
    const struct input *input = results->pass->input;
    const GArray *files = input->files;
    g_autofree char *name = files->len == 1 ? text_one_line(AT(files, struct input_file, 0)->path)
                                            : g_strdup(COUNT(files->len, "file"));
    g_autoptr(GString) lines = g_string_new(NULL);
    uint64_t damaged = results->damaged;

    g_string_append_printf(text, "%s: %s over %s", name, COUNT(input->frames, "frame"),
                           BRIEF(results->pass->duration));
    for (guint i = 0; i < audit->present->len; i++) {
        const struct auditor *auditor = audit->present->pdata[i];

        g_string_append(text, i == 0 ? ", with " : ", and ");
        auditor->add_counts(auditor, text, lines);
    }
    g_string_append_printf(text, "\n%s", lines->str);
    if (results->copies > 0)
        g_string_append_printf(text, "  %s seen again on another interface, and counted once\n",
                               COUNT(results->copies, "packet"));
    if (results->cut > 0)
        g_string_append_printf(text,
                               "  %s cut by the snap length, or in IP fragments: not checkable, "
                               "and in the figures only if the header is whole\n",
                               COUNT(results->cut, "packet"));
    if (damaged == 0)
        return;
    g_string_append_printf(text, "  %s damaged, by the sender or on the way: frame",
                           COUNT(damaged, "packet"));
    for (guint i = 0; i < MIN(results->damaged_frames->len, FRAMES_SHOWN); i++)
        g_string_append_printf(text, "%s %" PRIu64, i ? "," : "",
                               *AT(results->damaged_frames, uint64_t, i));
    g_string_append(text, damaged > FRAMES_SHOWN ? ", ...\n" : "\n");
}

static void add_cause(GString *text, const struct cause *cause)
{
    g_string_append_printf(text, "  %8s  %s, in %s %" PRIu64 " %s\n            %s\n",
                           BRIEF(cause->cost), cause_names[cause->kind], cause->noun,
                           cause->context, cause_show_span(cause).text, cause->text);
    if (!cause->ports)
        return;
    g_string_append(text, "            Ports:");
    for (guint i = 0; i < MIN(cause->ports->len, PORTS_SHOWN); i++)
        g_string_append_printf(text, "%s %d", i ? "," : "", *AT(cause->ports, int, i));
    if (cause->ports->len > PORTS_SHOWN)
        g_string_append_printf(text, " and %u more", cause->ports->len - PORTS_SHOWN);
    g_string_append_c(text, '\n');
}

static void add_diagnosis(GString *text, const struct diagnosis *diagnosis)
{
    const GArray *causes = diagnosis->causes;
    g_autofree char *unexplained = diagnosis_show_unexplained(diagnosis);

    if (diagnosis_goodput(diagnosis) > 0)
        g_string_append_printf(text, "\nGoodput: %s, with %s accepted in %s\n",
                               units_show_brief_rate(diagnosis_goodput(diagnosis)).text,
                               COUNT(diagnosis->accepted_bytes, "byte"),
                               BRIEF(diagnosis->last_time - diagnosis->first_time));
    g_string_append(text, causes->len > 0 ? "\nWhat cost the most time\n" : "");
    for (guint i = 0; i < MIN(causes->len, CAUSES_SHOWN); i++)
        add_cause(text, AT(causes, struct cause, i));
    if (unexplained)
        g_string_append_printf(text, "\n%s\n", unexplained);
    if (diagnosis->limits->len > 0)
        g_string_append_printf(text, "\n%s\n", diagnosis->limits->str);
}

static void add_violation(GString *text, const struct listed_violation *violation,
                          const struct input *input)
{
    const struct input_file *file = input_file_of(input, violation->frame);
    g_autofree char *name = text_one_line(file->path);

    g_string_append_printf(text, "  frame %" PRIu64, violation->frame);
    if (input->files->len > 1)
        g_string_append_printf(text, " (%" PRIu64 " of %s)", violation->frame - file->frames_before,
                               name);
    if (violation->context != NEVER)
        g_string_append_printf(text, ", %s %" PRIu64, violation->noun, violation->context);
    g_string_append_printf(text, ": %s %s\n", violation->device.text, violation->message);
}

static void add_rule(GString *text, const struct rule_result *result, const struct input *input)
{
    if (result->broken == 0)
        return;
    g_string_append_printf(text, "\n%s: %s\n", result->rule->id, result->rule->text);
    for (guint i = 0; i < MIN(result->violations->len, FRAMES_SHOWN); i++)
        add_violation(text, AT(result->violations, struct listed_violation, i), input);
    if (result->broken > FRAMES_SHOWN)
        g_string_append_printf(text, "  and %" PRIu64 " more\n", result->broken - FRAMES_SHOWN);
}

static void add_verdict(GString *text, const struct audit *audit)
{
    const struct findings *findings = audit->results.findings;

    if (findings->rules_broken == 0)
        g_string_append(text, "\nNo rule is broken");
    else
        g_string_append_printf(text, "\n%s: %s broken",
                               audit->conclusion == CONFORMS ? "Conforms, with warnings"
                                                             : "Does not conform",
                               COUNT(findings->rules_broken, "rule"));
    g_string_append_printf(text,
                           ", of %u checked. The other %u are not checkable from this capture.\n",
                           findings->rules_checked, findings->rules->len - findings->rules_checked);
    if (findings->rules_broken == 0 && !audit->completeness.device)
        g_string_append(
            text, "If it was taken at a device and lacks nothing, --complete-at checks more.\n");
}

char *audit_text(const struct audit *audit)
{
    const GArray *rules = audit->results.findings->rules;
    GString *text = g_string_new(NULL);

    add_head(text, audit);
    add_diagnosis(text, audit->results.diagnosis);
    for (guint i = 0; i < audit->present->len; i++) {
        const struct auditor *auditor = audit->present->pdata[i];

        auditor->add_details(auditor, text);
    }
    for (guint i = 0; i < rules->len; i++)
        add_rule(text, AT(rules, struct rule_result, i), audit->results.pass->input);
    if (audit->conclusion != NO_VERDICT)
        add_verdict(text, audit);
    return g_string_free(text, false);
}
