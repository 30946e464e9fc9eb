/* index.html: one file, with no script and nothing to fetch. */
#include "render.h"

#include "markup.h"
#include "protocols/requirements/requirements.h"

#include <inttypes.h>
#include <string.h>

enum {
    LARGEST_EMBEDDED_CAPTURE = 256 << 10,
};

const char report_html_head[] =
    "<!DOCTYPE html>\n<html lang=\"en\"><meta charset=\"utf-8\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
    "'unsafe-inline'\">\n"
    "<style>\n"
    "body{font:15px/1.45 sans-serif;max-width:1100px;margin:2em auto;padding:0 1em;color:#222}\n"
    "table{border-collapse:collapse;width:100%}td,th{padding:2px 10px 2px 0;text-align:left;"
    "vertical-align:top;border-bottom:1px solid #e4e4e4}td:first-child{white-space:nowrap}\n"
    "pre{white-space:pre-wrap;overflow-wrap:anywhere;background:#f4f4f4;padding:.5em}\n"
    ".pass{color:#176b2c}.fail,.error{color:#b3261e;font-weight:bold}.warn{color:#8a5a00}"
    ".unsupported,.untested{color:#666}\n"
    "section{border-left:4px solid #b3261e;padding-left:1em;margin:2em 0}\n"
    "figure{display:inline-block;margin:.5em 1em .5em 0}summary{cursor:pointer}\n"
    "svg{font:11px monospace;max-width:100%}svg line,polyline{stroke:#555;fill:none}"
    "rect{fill:#4a78b0}polyline{stroke:#4a78b0;stroke-width:2}\n"
    ".marked line{stroke:#b3261e;stroke-width:2}.marked text,.marked "
    "path{fill:#b3261e;font-weight:bold}\n"
    "</style>\n";

static void add_capture(GString *page, const struct result *result, const char *folder)
{
    const char *name = or_empty(result->capture);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *base = g_path_get_basename(name);
    g_autofree char *link = g_uri_escape_string(name, "/", false);
    g_autofree char *transcript = g_uri_escape_string(or_empty(result->transcript), "/", false);
    g_autoptr(GMappedFile) file = *name ? g_mapped_file_new(path, false, NULL) : NULL;

    if (!file)
        return;
    if (g_mapped_file_get_length(file) <= LARGEST_EMBEDDED_CAPTURE) {
        g_autofree char *encoded = g_base64_encode((const guchar *)g_mapped_file_get_contents(file),
                                                   g_mapped_file_get_length(file));

        g_free(link);
        link = g_strconcat("data:application/vnd.tcpdump.pcap;base64,", encoded, NULL);
    }
    markup(page,
           "<p><a download=\"%s\" href=\"%s\">Capture</a> · <a href=\"%s\">Transcript</a></p>\n",
           base, link, transcript);
}

static void add_violation(GString *page, const struct result_violation *violation)
{
    const char *id = violation->requirement;

    if (*id)
        markup(page, "<p><a href=\"#%s\">%s</a>: %s</p>", id, id, violation->text);
    markup(page, "<pre>at %s: %s</pre>\n", units_show_time(violation->time_ns).text,
           violation->message);
}

static void add_problem(GString *page, const struct result *result, size_t number,
                        const char *folder)
{
    const char *verdict = verdict_names[result->verdict];

    markup(page, "<section id=\"test-%zu\"><h3><span class=\"%s\">%s</span> %s%s</h3><p>%s</p>\n",
           number, verdict, verdict, result->name, result->deviation ? " (a known deviation)" : "",
           result->title);
    for (size_t i = 0; i < result->violations->len; i++)
        add_violation(page, result->violations->pdata[i]);
    if (*or_empty(result->reason))
        markup(page, "<pre>%s</pre>\n", result->reason);
    markup_ladder(page, result->exchange);
    markup(page, "<pre>%s</pre>\n", or_empty(result->again));
    add_capture(page, result, folder);
    markup(page, "</section>\n");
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

static void add_requirement(GString *page, const GPtrArray *tests, guint index)
{
    const struct requirement *rule = requirements_all()->pdata[index];
    g_autoptr(GString) links = g_string_new(NULL);
    uint64_t checks = 0;

    for (size_t i = 0; i < tests->len; i++) {
        const struct result *result = tests->pdata[i];

        checks += result->checked[index];
        if (breaks(result, rule->id))
            markup(links, " <a href=\"#test-%zu\">%s</a>", i, result->name);
    }
    const char *verdict = checks > 0 ? "pass" : "untested";

    if (links->len > 0)
        verdict = rule->is_must ? "fail" : "warn";
    markup(page, "<tr id=\"%s\"><td>%s<td class=\"%s\">%s<td>%" PRIu64 "<td>%s", rule->id, rule->id,
           verdict, verdict, checks, rule->text);
    g_string_append_printf(page, "%s\n", links->str);
}

static void add_requirements(GString *page, const GPtrArray *tests, const char *profile)
{
    const GPtrArray *all = requirements_all();
    const char *section = "";

    markup(page, "<h2>Requirements</h2>\n<table><tr><th>Id<th>Verdict<th>Checks<th>Text\n");
    for (guint i = 0; i < all->len; i++) {
        const struct requirement *rule = all->pdata[i];

        if (strcmp(profile, "service") == 0 ? strcmp(rule->profile, profile) != 0
                                            : strcmp(rule->page, "service.md") == 0)
            continue;
        if (strcmp(rule->page, section) != 0)
            markup(page, "<tr><th colspan=\"4\"><h3>spec/%s</h3>\n", rule->page);
        section = rule->page;
        add_requirement(page, tests, i);
    }
    markup(page, "</table>\n");
}

static void add_tests(GString *page, const GPtrArray *tests)
{
    markup(page, "<h2>Tests</h2>\n<table><tr><th>Name<th>Verdict<th>Title\n");
    for (size_t i = 0; i < tests->len; i++) {
        const struct result *result = tests->pdata[i];
        const char *verdict = verdict_names[result->verdict];

        markup(page, "<tr><td>%s<td class=\"%s\">%s<td>%s <i>%s</i>", result->name, verdict,
               verdict, result->title, or_empty(result->reason));
        markup_plots(page, result->traffic);
        markup_drops(page, result->traffic);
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

char *report_html(const struct report *report, const char *folder)
{
    const GPtrArray *tests = report->tests;
    const struct report_run *run = report->run;
    g_autofree char *conclusion = report_sentence(report);
    g_autofree char *settings = report_settings(report);
    GString *page = g_string_new(report_html_head);

    markup(page, "<title>srdlab: %s</title>\n<h1>%s</h1>\n<p>%s</p>\n", run->name, run->name,
           conclusion);
    add_extent(page, report);
    markup(page, "<p>%s</p>\n", settings);
    for (size_t i = 0; i < tests->len; i++) {
        if (result_is_problem(tests->pdata[i]))
            add_problem(page, tests->pdata[i], i, folder);
    }
    add_requirements(page, tests, run->profile);
    add_tests(page, tests);
    markup(page, "</html>\n");
    return g_string_free(page, false);
}
