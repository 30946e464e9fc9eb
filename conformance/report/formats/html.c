/* A test run's index.html. */
#include "render.h"

#include "common/text.h"
#include "ladder.h"
#include "protocols/requirements/requirements.h"
#include "report/page/page.h"

#include <inttypes.h>
#include <string.h>

enum {
    LARGEST_EMBEDDED_CAPTURE = 256 << 10,
    /* For all tests together. */
    ROOM_FOR_CAPTURES = 32 << 20,
    ROOM_FOR_PLOTS = 64 << 20,
    DROPS_SHOWN = 10,
    OTHER_TESTS_SHOWN = 5,
};

struct writer {
    GString *page;
    const char *folder;
    size_t capture_bytes;
    size_t plot_bytes;
};

/* NULL if the result names no such file, or if it is gone. */
static GMappedFile *map_artifact(const struct writer *writer, const char *name)
{
    g_autofree char *path = g_build_filename(writer->folder, or_empty(name), NULL);

    return *or_empty(name) ? g_mapped_file_new(path, false, NULL) : NULL;
}

static void add_link(GString *page, const char *label, const char *name)
{
    g_autofree char *link = g_uri_escape_string(or_empty(name), "/", false);

    if (*link)
        markup(page, " · <a href=\"%s\">%s</a>", link, label);
}

static void add_files(struct writer *writer, const struct result *result)
{
    g_autoptr(GMappedFile) file = map_artifact(writer, result->capture);

    if (!file)
        return;
    g_autofree char *base = g_path_get_basename(result->capture);
    g_autofree char *link = g_uri_escape_string(result->capture, "/", false);
    size_t size = g_mapped_file_get_length(file);

    if (size <= LARGEST_EMBEDDED_CAPTURE && writer->capture_bytes + size <= ROOM_FOR_CAPTURES) {
        g_autofree char *encoded =
            g_base64_encode((const guchar *)g_mapped_file_get_contents(file), size);

        writer->capture_bytes += size;
        g_free(link);
        link = g_strconcat("data:application/vnd.tcpdump.pcap;base64,", encoded, NULL);
    }
    markup(writer->page, "<p><a download=\"%s\" href=\"%s\">Capture</a>", base, link);
    add_link(writer->page, "Transcript", result->transcript);
    add_link(writer->page, "Trace for Perfetto", result->perfetto);
    markup(writer->page, "</p>\n");
}

static void add_violation(GString *page, const struct result_violation *violation)
{
    const char *id = violation->requirement;

    if (*id)
        markup(page, "<p><a href=\"#%s\">%s</a>: %s</p>", id, id, violation->text);
    markup(page, "<pre>at %s: %s</pre>\n", units_show_time(violation->time_ns).text,
           violation->message);
}

static void add_plots(struct writer *writer, const struct result *result)
{
    const struct result_violation *gravest = result_gravest_violation(result);
    g_autoptr(GMappedFile) file = map_artifact(writer, result->plots);

    if (!file)
        return;
    if (writer->plot_bytes + g_mapped_file_get_length(file) > ROOM_FOR_PLOTS) {
        markup(writer->page, "<p>This page has no room for more plots. Run the test alone.</p>\n");
        return;
    }
    g_autofree char *data =
        text_printable(g_mapped_file_get_contents(file), g_mapped_file_get_length(file));
    g_autoptr(json_t) marks = json_array();

    for (guint i = 0; i < result->violations->len; i++) {
        const struct result_violation *violation = result->violations->pdata[i];

        page_add_mark(marks, violation->time_ns, violation->requirement);
    }
    struct plots plots = {.data = data, .marks = marks};

    if (gravest && gravest->statistic)
        plots = (struct plots){data, marks, gravest->statistic, gravest->host, gravest->frame};
    writer->plot_bytes += strlen(data);
    page_add_plots(writer->page, &plots);
}

/* The last events prove nothing about a count, so a plot takes their place. */
static void add_problem(struct writer *writer, const struct result *result, size_t number)
{
    const struct result_violation *gravest = result_gravest_violation(result);
    const char *verdict = verdict_names[result->verdict];
    GString *page = writer->page;

    markup(page, "<section id=\"test-%zu\"><h3><span class=\"%s\">%s</span> %s%s</h3><p>%s</p>\n",
           number, verdict, verdict, result->name, result->deviation ? " (a known deviation)" : "",
           result->title);
    for (size_t i = 0; i < result->violations->len; i++)
        add_violation(page, result->violations->pdata[i]);
    if (*or_empty(result->reason))
        markup(page, "<pre>%s</pre>\n", result->reason);
    if (!gravest || !gravest->statistic)
        ladder_add(page, result);
    add_plots(writer, result);
    markup(page, "<pre>%s</pre>\n", or_empty(result->again));
    add_files(writer, result);
    markup(page, "</section>\n");
}

/* Lower is graver. */
static int rank_of(const struct result *result)
{
    static const int ranks[VERDICTS] = {
        [VERDICT_ERROR] = 1, [VERDICT_WARN] = 3, [VERDICT_UNSUPPORTED] = 4, [VERDICT_PASS] = 4};

    return result->deviation == DEVIATION_EXPECTED ? 2 : ranks[result->verdict];
}

static int gravest_first(const void *first, const void *second)
{
    return rank_of(*(const struct result *const *)first) -
           rank_of(*(const struct result *const *)second);
}

static void add_test_link(GString *page, const GPtrArray *tests, size_t number)
{
    const struct result *result = tests->pdata[number];

    markup(page, " <a class=\"%s\" href=\"#test-%zu\">%s</a>", verdict_names[result->verdict],
           number, result->name);
}

static void add_problems(struct writer *writer, const GPtrArray *tests)
{
    size_t count = 0;

    while (count < tests->len && result_is_problem(tests->pdata[count]))
        count++;
    if (count > 1) {
        markup(writer->page, "<nav>");
        for (size_t i = 0; i < count; i++)
            add_test_link(writer->page, tests, i);
        markup(writer->page, "</nav>\n");
    }
    for (size_t i = 0; i < count; i++)
        add_problem(writer, tests->pdata[i], i);
}

static bool breaks(const struct result *result, const char *id)
{
    for (size_t i = 0; i < result->violations->len; i++) {
        const struct result_violation *violation = result->violations->pdata[i];

        if (strcmp(violation->requirement, id) == 0)
            return true;
    }
    return false;
}

/* Those that are about it, and a few of the others in which the monitor checked it. */
static void add_tests_of_requirement(GString *page, const GPtrArray *tests, guint index)
{
    const struct requirement *rule = requirements_all()->pdata[index];
    g_autoptr(GString) links = g_string_new(NULL);
    unsigned citing = 0;
    unsigned others = 0;

    for (size_t i = 0; i < tests->len; i++) {
        const struct result *result = tests->pdata[i];
        bool cites = g_strv_contains((const char *const *)result->requirements, rule->id);

        citing += cites;
        others += !cites && result->checked[index] > 0;
        if (cites || (result->checked[index] > 0 && others <= OTHER_TESTS_SHOWN))
            add_test_link(links, tests, i);
    }
    if (others > OTHER_TESTS_SHOWN)
        markup(links, " and %u more", others - OTHER_TESTS_SHOWN);
    if (links->len > 0)
        g_string_append_printf(page, "<details><summary>Tests: %u</summary>%s</details>",
                               citing + others, links->str);
}

static void add_requirement(GString *page, const GPtrArray *tests, guint index)
{
    const struct requirement *rule = requirements_all()->pdata[index];
    g_autoptr(GString) links = g_string_new(NULL);
    uint64_t checks = 0;

    for (size_t i = 0; i < tests->len; i++) {
        const struct result *result = tests->pdata[i];

        checks += result->checked[index];
        if (breaks(result, rule->id))
            add_test_link(links, tests, i);
    }
    const char *verdict = checks > 0 ? "pass" : "untested";

    if (links->len > 0)
        verdict = rule->is_must ? "fail" : "warn";
    markup(page, "<tr id=\"%s\"><td>%s<td class=\"%s\">%s<td>%" PRIu64 "<td>%s", rule->id, rule->id,
           verdict, verdict, checks, rule->text);
    g_string_append(page, links->str);
    add_tests_of_requirement(page, tests, index);
    g_string_append_c(page, '\n');
}

static bool applies_to(const struct requirement *rule, const char *profile)
{
    if (strcmp(profile, "wire") != 0 || strcmp(rule->profile, "roce") == 0)
        return strcmp(rule->profile, profile) == 0;
    return strcmp(rule->profile, "tunnel") != 0 && strcmp(rule->page, "service.md") != 0;
}

static bool is_broken(const struct requirement *rule, const GPtrArray *tests)
{
    for (guint i = 0; i < tests->len; i++) {
        if (breaks(tests->pdata[i], rule->id))
            return true;
    }
    return false;
}

static void add_requirements(GString *page, const GPtrArray *tests, const char *profile)
{
    const GPtrArray *all = requirements_all();
    const char *section = "";

    markup(page, "<h2>Requirements</h2>\n<table><tr><th>Id<th>Verdict<th>Checks<th>Text\n");
    for (guint i = 0; i < all->len; i++) {
        const struct requirement *rule = all->pdata[i];

        if (!applies_to(rule, profile) && !is_broken(rule, tests))
            continue;
        if (strcmp(rule->page, section) != 0)
            markup(page, "<tr><th colspan=\"4\"><h3>spec/%s%s</h3>\n",
                   strcmp(rule->profile, "roce") == 0 ? "roce/" : "", rule->page);
        section = rule->page;
        add_requirement(page, tests, i);
    }
    markup(page, "</table>\n");
}

static void add_traffic(GString *page, const struct traffic *traffic)
{
    const GArray *latency = traffic->latency_ns;
    guint drops = traffic->drops ? traffic->drops->len : 0;

    markup(page, "<details><summary>Dropped packets: %" PRIu64 "</summary><ul>", traffic->dropped);
    for (guint i = 0; i < MIN(drops, DROPS_SHOWN); i++) {
        const struct drop_count *count = traffic->drops->pdata[i];

        markup(page, "<li>%" PRIu64 ": %s at %s", count->packets, count->cause, count->place);
    }
    if (drops > DROPS_SHOWN)
        markup(page, "<li>report.json has the other %u counts", drops - DROPS_SHOWN);
    markup(page, "</ul><p>Forward packets on each route:");
    for (guint i = 0; i < traffic->paths->len; i++)
        markup(page, "%s %" PRIu64, i > 0 ? "," : "", *AT(traffic->paths, uint64_t, i));
    if (latency->len > 0)
        markup(page, "<p>From post to completion: median %s, most %s",
               units_show_brief_time(*AT(latency, uint64_t, latency->len / 2)).text,
               units_show_brief_time(*AT(latency, uint64_t, latency->len - 1)).text);
    markup(page, "</details>");
}

static void add_tests(GString *page, const GPtrArray *tests)
{
    markup(page, "<h2>Tests</h2>\n<table><tr><th>Name<th>Verdict<th>Title\n");
    for (size_t i = 0; i < tests->len; i++) {
        const struct result *result = tests->pdata[i];
        const char *verdict = verdict_names[result->verdict];

        if (result_is_problem(result))
            markup(page, "<tr><td><a href=\"#test-%zu\">%s</a>", i, result->name);
        else
            markup(page, "<tr id=\"test-%zu\"><td>%s", i, result->name);
        markup(page, "<td class=\"%s\">%s<td>%s <i>%s</i>", verdict, verdict, result->title,
               or_empty(result->reason));
        if (result->traffic)
            add_traffic(page, result->traffic);
        markup(page, "\n");
    }
    markup(page, "</table>\n");
}

static void add_extent(GString *page, const struct report *report)
{
    g_autofree char *cut = report_cut_sentence(report);
    char **left_out = report->selection ? report->selection->left_out : NULL;

    if (cut)
        markup(page, "<p class=\"error\">%s</p>\n", cut);
    if (!left_out || !*left_out)
        return;
    markup(page, "<details><summary>This run was partial. Tests left out: %u</summary><ul>\n",
           g_strv_length(left_out));
    for (; *left_out; left_out++)
        markup(page, "<li>%s\n", *left_out);
    markup(page, "</ul></details>\n");
}

/* `explore` keeps no result of a seed that passed. */
static void add_unlisted(GString *page, const struct report *report)
{
    if (report_count(report) > report->tests->len)
        markup(page,
               "<p class=\"note\">Tests that ran but are not listed: %" PRIu64
               ". This page does not count their checks of the requirements.</p>\n",
               report_count(report) - report->tests->len);
}

char *report_html(const struct report *report, const char *folder)
{
    const struct report_run *run = report->run;
    g_autoptr(GPtrArray) tests = g_ptr_array_new();
    g_autofree char *conclusion = report_sentence(report);
    g_autofree char *settings = report_settings(report);
    struct writer writer = {page_new(run->name), .folder = folder};

    g_ptr_array_extend(tests, report->tests, NULL, NULL);
    g_ptr_array_sort(tests, gravest_first);
    markup(writer.page, "<h1>%s</h1>\n<p>%s</p>\n", run->name, conclusion);
    add_extent(writer.page, report);
    markup(writer.page, "<p>%s</p>\n", settings);
    add_problems(&writer, tests);
    add_unlisted(writer.page, report);
    if (tests->len == 0 && report_count(report) > 0)
        return page_finish(writer.page, false);
    add_requirements(writer.page, tests, run->profile);
    add_tests(writer.page, tests);
    return page_finish(writer.page, writer.plot_bytes > 0);
}
