/* Results as text for people. */
#include "report.h"

#include "common/units.h"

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
    const char *id = json_text_of(violation, "requirement");
    long long frame = json_integer_of(violation, "frame");
    g_autoptr(GString) when = g_string_new("at ");

    if (*id)
        g_string_append_printf(text, "  %s: %s\n", id, json_text_of(violation, "text"));
    g_string_append(when, units_show_time((uint64_t)json_integer_of(violation, "time_ns")).text);
    if (frame > 0)
        g_string_append_printf(when, ", frame %lld", frame);
    g_string_append(when, ": ");
    add_line(text, when->str, json_text_of(violation, "message"));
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
    if (*json_text_of(result, "reason"))
        add_line(text, "", json_text_of(result, "reason"));
    if (json_array_size(violations) > 0)
        add_line(text, "again: ", json_text_of(result, "again"));
    add_file(text, "transcript: ", folder, json_text_of(result, "transcript"));
    add_file(text, "capture: ", folder, json_text_of(result, "capture"));
    return g_string_free(text, false);
}

void report_print_result(FILE *terminal, const json_t *result, const char *folder)
{
    const json_t *first = json_array_get(json_object_get(result, "violations"), 0);
    g_autofree char *verdict = g_ascii_strup(json_text_of(result, "verdict"), -1);
    g_autofree char *details = report_details(result, folder);

    (void)fprintf(terminal, "%s %s", verdict, json_text_of(result, "name"));
    if (json_integer_of(first, "line") > 0)
        (void)fprintf(terminal, "  (%s:%lld)", json_text_of(result, "file"),
                      json_integer_of(first, "line"));
    if (*json_text_of(result, "deviation"))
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
        const char *test = json_text_of(result, "name");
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
    bool is_partial = *json_text_of(json_object_get(report, "run"), "subset") ||
                      json_integer_of(json_object_get(report, "summary"), "unsupported") > 0;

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
                           json_text_of(json_object_get(report, "run"), "name"),
                           conclusion_in_words(report), json_integer_of(summary, "pass"),
                           json_integer_of(summary, "fail"), json_integer_of(summary, "warn"),
                           json_integer_of(summary, "unsupported"),
                           json_integer_of(summary, "error"));
}

void report_print_summary(FILE *terminal, const json_t *report)
{
    g_autofree char *sentence = report_sentence(report);

    print_groups(terminal, json_object_get(report, "tests"));
    (void)fprintf(terminal, "%s\n", sentence);
}
