/* Results as text for people. */
#include "report/report.h"

#include "base/units.h"

#include <string.h>

/* Later lines stand further in, so that an IUT's text cannot pass for one of ours. */
static void add_line(GString *text, const char *label, const char *line)
{
    g_autoptr(GString) indented = g_string_new(line);

    g_string_replace(indented, "\n", "\n    | ", 0);
    g_string_append_printf(text, "  %s%s\n", label, indented->str);
}

static void add_violation(GString *text, const json_t *violation)
{
    const char *id = report_text(violation, "requirement");
    long long frame = report_number(violation, "frame");
    g_autoptr(GString) when = g_string_new("at ");

    if (*id)
        g_string_append_printf(text, "  %s: %s\n", id, report_text(violation, "text"));
    g_string_append(when, units_show_time((uint64_t)report_number(violation, "time_ns")).text);
    if (frame > 0)
        g_string_append_printf(when, ", frame %lld", frame);
    g_string_append(when, ": ");
    add_line(text, when->str, report_text(violation, "message"));
}

static void add_file(GString *text, const char *label, const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder ? folder : "", name, NULL);

    if (*name)
        add_line(text, label, path);
}

char *report_details(const json_t *result, const char *folder)
{
    const json_t *violations = json_object_get(result, "violations");
    GString *text = g_string_new(NULL);

    for (size_t i = 0; i < json_array_size(violations); i++)
        add_violation(text, json_array_get(violations, i));
    if (*report_text(result, "reason"))
        add_line(text, "", report_text(result, "reason"));
    if (json_array_size(violations) > 0)
        add_line(text, "again: ", report_text(result, "again"));
    add_file(text, "transcript: ", folder, report_text(result, "transcript"));
    add_file(text, "capture: ", folder, report_text(result, "capture"));
    return g_string_free(text, false);
}

void report_print_result(FILE *terminal, const json_t *result, const char *folder)
{
    const json_t *first = json_array_get(json_object_get(result, "violations"), 0);
    g_autofree char *verdict = g_ascii_strup(report_text(result, "verdict"), -1);
    g_autofree char *details = report_details(result, folder);

    (void)fprintf(terminal, "%s %s", verdict, report_text(result, "name"));
    if (report_number(first, "line") > 0)
        (void)fprintf(terminal, "  (%s:%lld)", report_text(result, "file"),
                      report_number(first, "line"));
    if (*report_text(result, "deviation"))
        (void)fputs(json_array_size(json_object_get(result, "violations")) > 0
                        ? "  [a known deviation]"
                        : "  [listed as a deviation, and now passes]",
                    terminal);
    (void)fprintf(terminal, "\n%s", details);
}

static void print_group(FILE *terminal, const char *name, json_t *counts)
{
    const char *separator = "";
    const char *verdict;
    json_t *count;

    (void)fprintf(terminal, "  %-13s", name);
    json_object_foreach (counts, verdict, count) {
        if (json_integer_value(count) == 0)
            continue;
        (void)fprintf(terminal, "%s %2lld %s", separator, json_integer_value(count), verdict);
        separator = ",";
    }
    (void)fputc('\n', terminal);
}

/* Tests are grouped by the first part of their names. */
static void print_groups(FILE *terminal, const json_t *tests)
{
    json_t *groups = json_object();
    const char *name;
    json_t *group;

    for (size_t i = 0; i < json_array_size(tests); i++) {
        const json_t *result = json_array_get(tests, i);
        const char *test = report_text(result, "name");
        g_autofree char *prefix = g_strndup(test, strcspn(test, "/"));

        if (!json_object_get(groups, prefix))
            json_object_set_new(groups, prefix, report_new(json_object()));
        report_count(json_object_get(groups, prefix), result);
    }
    json_object_foreach (groups, name, group) {
        if (json_object_size(groups) > 1 && json_object_size(groups) < json_array_size(tests))
            print_group(terminal, name, json_object_get(group, "summary"));
    }
    json_decref(groups);
}

static const char *conclusion_in_words(const json_t *report)
{
    bool is_partial = *report_text(json_object_get(report, "run"), "subset") ||
                      report_number(json_object_get(report, "summary"), "unsupported") > 0;

    if (report_conclusion(report) != CONFORMS)
        return report_conclusion(report) == NO_VERDICT ? "gets no verdict" : "does not conform";
    if (report_deviations(report, "expected") > 0)
        return "fails only where it is known to";
    return is_partial ? "conforms in part, as far as it could be tested"
                      : "conforms in the tests that ran";
}

char *report_sentence(const json_t *report)
{
    const json_t *summary = json_object_get(report, "summary");

    return g_strdup_printf("%s %s: %lld pass, %lld fail, %lld warn, %lld unsupported, %lld error",
                           report_text(json_object_get(report, "run"), "name"),
                           conclusion_in_words(report), report_number(summary, "pass"),
                           report_number(summary, "fail"), report_number(summary, "warn"),
                           report_number(summary, "unsupported"), report_number(summary, "error"));
}

void report_print_summary(FILE *terminal, const json_t *report)
{
    g_autofree char *sentence = report_sentence(report);

    print_groups(terminal, json_object_get(report, "tests"));
    (void)fprintf(terminal, "%s\n", sentence);
}
