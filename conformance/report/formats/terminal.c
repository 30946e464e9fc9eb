/* Results as text for people. */
#include "render.h"

#include "common/text.h"
#include "network/model/drop.h"

#include <inttypes.h>
#include <string.h>

/* Continuation lines are indented and marked, so that an IUT's text cannot be mistaken for
 * srdlab's. */
static void add_line(GString *text, const char *label, const char *line)
{
    g_autoptr(GString) indented = g_string_new(line);

    g_string_replace(indented, "\n", "\n    | ", 0);
    g_string_append_printf(text, "  %s%s\n", label, indented->str);
}

static void add_violation(GString *text, const struct result_violation *violation)
{
    g_autoptr(GString) when = g_string_new("at ");

    if (*violation->requirement)
        g_string_append_printf(text, "  %s: %s\n", violation->requirement, violation->text);
    g_string_append(when, units_show_time(violation->time_ns).text);
    if (violation->frame > 0)
        g_string_append_printf(when, ", frame %" PRIu64, violation->frame);
    g_string_append(when, ": ");
    add_line(text, when->str, violation->message);
}

static void add_file(GString *text, const char *label, const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(or_empty(folder), name, NULL);

    if (name && *name)
        add_line(text, label, path);
}

/* Other drops are what a scenario asked for. These often surprise, since netem's limit also counts
 * the packets that it is delaying. The counts come largest first. */
static void add_overflows(GString *text, const struct traffic *traffic)
{
    const struct drop_count *worst = NULL;
    uint64_t packets = 0;

    for (guint i = 0; traffic && traffic->drops && i < traffic->drops->len; i++) {
        const struct drop_count *count = traffic->drops->pdata[i];

        if (!text_is(count->cause, drop_cause_names[DROP_QUEUE_FULL]))
            continue;
        worst = worst ? worst : count;
        packets += count->packets;
    }
    if (!worst)
        return;
    g_string_append_printf(text, "  A full queue dropped %" PRIu64 " packet%s", packets,
                           packets == 1 ? "" : "s");
    if (worst->packets < packets)
        g_string_append_printf(text, ", %" PRIu64 " of them", worst->packets);
    g_string_append_printf(text, " at %s.\n", worst->place);
}

char *report_details(const struct result *result, const char *folder)
{
    GString *text = g_string_new(NULL);

    for (size_t i = 0; i < result->violations->len; i++)
        add_violation(text, result->violations->pdata[i]);
    if (*or_empty(result->reason))
        add_line(text, "", result->reason);
    add_overflows(text, result->traffic);
    if (result->violations->len > 0)
        add_line(text, "again: ", or_empty(result->again));
    add_file(text, "transcript: ", folder, result->transcript);
    add_file(text, "capture: ", folder, result->capture);
    return g_string_free(text, false);
}

void report_print_result(FILE *terminal, const struct result *result, const char *folder)
{
    const struct result_violation *gravest = result_gravest_violation(result);
    g_autofree char *verdict = g_ascii_strup(verdict_names[result->verdict], -1);
    g_autofree char *details = report_details(result, folder);

    (void)fprintf(terminal, "%s %s", verdict, result->name);
    if (gravest && gravest->line > 0)
        (void)fprintf(terminal, "  (%s:%" PRIu64 ")", result->file, gravest->line);
    if (result->deviation)
        (void)fputs(gravest ? "  [a known deviation]" : "  [listed as a deviation, and now passes]",
                    terminal);
    (void)fprintf(terminal, "\n%s", details);
}

static void print_group(FILE *terminal, const char *name, const unsigned counts[VERDICTS])
{
    const char *separator = "";

    (void)fprintf(terminal, "  %-13s", name);
    for (enum verdict verdict = VERDICT_PASS; verdict < VERDICTS; verdict++) {
        if (counts[verdict] == 0)
            continue;
        (void)fprintf(terminal, "%s %2u %s", separator, counts[verdict], verdict_names[verdict]);
        separator = ",";
    }
    (void)fputc('\n', terminal);
}

/* Tests are grouped by the first part of their names. */
static void print_groups(FILE *terminal, const GPtrArray *tests)
{
    g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GPtrArray) groups = g_ptr_array_new();

    for (guint i = 0; i < tests->len; i++) {
        const struct result *result = tests->pdata[i];
        g_autofree char *group = g_strndup(result->name, strcspn(result->name, "/"));
        unsigned *count = g_hash_table_lookup(counts, group);

        if (!count) {
            count = g_new0(unsigned, VERDICTS);
            g_ptr_array_add(groups, group);
            g_hash_table_insert(counts, g_steal_pointer(&group), count);
        }
        count[result->verdict]++;
    }
    for (guint i = 0; groups->len > 1 && groups->len < tests->len && i < groups->len; i++)
        print_group(terminal, groups->pdata[i], g_hash_table_lookup(counts, groups->pdata[i]));
}

static const char *conclusion_in_words(const struct report *report)
{
    bool is_partial = *or_empty(report->run->subset) || *or_empty(report->run->excluded) ||
                      report->summary[VERDICT_UNSUPPORTED] > 0;

    if (report_conclusion(report) == NO_VERDICT)
        return "gets no verdict";
    if (report_conclusion(report) != CONFORMS)
        return *or_empty(report->run->peer) ? "or its peer does not conform" : "does not conform";
    if (report_expected_failures(report) > 0)
        return "fails only where it is known to";
    if (text_is(report->run->depth, "quick"))
        return is_partial ? "conforms in part, in a quick run without the sweeps"
                          : "conforms in the tests that ran, in a quick run without the sweeps";
    return is_partial ? "conforms in part, as far as it could be tested"
                      : "conforms in the tests that ran";
}

char *report_sentence(const struct report *report)
{
    const long long *summary = report->summary;

    return g_strdup_printf("%s %s: %lld pass, %lld fail, %lld warn, %lld unsupported, %lld error",
                           report->run->name, conclusion_in_words(report), summary[VERDICT_PASS],
                           summary[VERDICT_FAIL], summary[VERDICT_WARN],
                           summary[VERDICT_UNSUPPORTED], summary[VERDICT_ERROR]);
}

char *report_cut_sentence(const struct report *report)
{
    static const char *const causes[] = {
        [CUT_BY_UNKNOWN] = "for an unknown reason",
        [CUT_BY_SIGINT] = "by SIGINT",
        [CUT_BY_SIGTERM] = "by SIGTERM",
        [CUT_BY_PROBLEMS] = "because too many seeds did not pass",
        [CUT_BY_FAIL_FAST] = "by --fail-fast",
    };
    const struct cut_short *cut = report->cut_short;
    uint64_t done = report_count(report);

    if (!cut)
        return NULL;
    return g_strdup_printf("The run was cut short %s, after %" PRIu64 " of %" PRIu64 " tests.",
                           causes[cut->cause], done, done + cut->not_run);
}

void report_print_location(FILE *terminal, const char *folder)
{
    g_autofree char *path = g_build_filename(folder, "index.html", NULL);

    (void)fprintf(terminal, "report: %s, beside report.json and junit.xml\n", path);
}

void report_print_summary(FILE *terminal, const struct report *report)
{
    g_autofree char *sentence = report_sentence(report);
    g_autofree char *cut = report_cut_sentence(report);

    print_groups(terminal, report->tests);
    if (cut)
        (void)fprintf(terminal, "%s\n", cut);
    (void)fprintf(terminal, "%s\n", sentence);
}
