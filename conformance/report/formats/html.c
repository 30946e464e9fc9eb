/* index.html: one file, with no script and nothing to fetch. */
#include "report.h"

#include "common/text.h"
#include "markup.h"
#include "protocols/requirements/requirements.h"

#include <string.h>

enum {
    LARGEST_EMBEDDED_CAPTURE = 256 << 10,
};

static const char head[] =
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

static void add_capture(GString *page, const json_t *result, const char *folder)
{
    const char *name = json_text_of(result, "capture");
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *base = g_path_get_basename(name);
    g_autofree char *link = g_uri_escape_string(name, "/", false);
    g_autofree char *transcript =
        g_uri_escape_string(json_text_of(result, "transcript"), "/", false);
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

static void add_violation(GString *page, const json_t *violation)
{
    const char *id = json_text_of(violation, "requirement");

    if (*id)
        markup(page, "<p><a href=\"#%s\">%s</a>: %s</p>", id, id, json_text_of(violation, "text"));
    markup(page, "<pre>at %s: %s</pre>\n", markup_time(json_integer_of(violation, "time_ns")).text,
           json_text_of(violation, "message"));
}

static void add_problem(GString *page, const json_t *result, size_t number, const char *folder)
{
    const json_t *violations = json_object_get(result, "violations");
    const char *verdict = json_text_of(result, "verdict");

    markup(page, "<section id=\"test-%zu\"><h3><span class=\"%s\">%s</span> %s%s</h3><p>%s</p>\n",
           number, verdict, verdict, json_text_of(result, "name"),
           *json_text_of(result, "deviation") ? " (a known deviation)" : "",
           json_text_of(result, "title"));
    for (size_t i = 0; i < json_array_size(violations); i++)
        add_violation(page, json_array_get(violations, i));
    if (*json_text_of(result, "reason"))
        markup(page, "<pre>%s</pre>\n", json_text_of(result, "reason"));
    markup_ladder(page, json_object_get(result, "exchange"));
    markup(page, "<pre>%s</pre>\n", json_text_of(result, "again"));
    add_capture(page, result, folder);
    markup(page, "</section>\n");
}

static bool is_problem(const json_t *result)
{
    const char *verdict = json_text_of(result, "verdict");

    return !text_is(verdict, "pass") && !text_is(verdict, "unsupported");
}

static bool breaks(const json_t *result, const char *id)
{
    const json_t *violations = json_object_get(result, "violations");

    for (size_t i = 0; i < json_array_size(violations); i++) {
        if (strcmp(json_text_of(json_array_get(violations, i), "requirement"), id) == 0)
            return true;
    }
    return false;
}

static void add_requirement(GString *page, const json_t *tests, const struct requirement *rule)
{
    g_autoptr(GString) links = g_string_new(NULL);
    long long checks = 0;

    for (size_t i = 0; i < json_array_size(tests); i++) {
        const json_t *result = json_array_get(tests, i);

        checks += json_integer_of(json_object_get(result, "checked"), rule->id);
        if (breaks(result, rule->id))
            markup(links, " <a href=\"#test-%zu\">%s</a>", i, json_text_of(result, "name"));
    }
    const char *verdict = checks > 0 ? "pass" : "untested";

    if (links->len > 0)
        verdict = rule->is_must ? "fail" : "warn";
    markup(page, "<tr id=\"%s\"><td>%s<td class=\"%s\">%s<td>%lld<td>%s", rule->id, rule->id,
           verdict, verdict, checks, rule->text);
    g_string_append_printf(page, "%s\n", links->str);
}

static void add_requirements(GString *page, const json_t *tests, const char *profile)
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
        add_requirement(page, tests, rule);
    }
    markup(page, "</table>\n");
}

static void add_tests(GString *page, const json_t *tests)
{
    markup(page, "<h2>Tests</h2>\n<table>\n");
    for (size_t i = 0; i < json_array_size(tests); i++) {
        const json_t *result = json_array_get(tests, i);
        const char *verdict = json_text_of(result, "verdict");

        markup(page, "<tr><td>%s<td class=\"%s\">%s<td>%s <i>%s</i>", json_text_of(result, "name"),
               verdict, verdict, json_text_of(result, "title"), json_text_of(result, "reason"));
        markup_plots(page, json_object_get(result, "traffic"));
        markup(page, "\n");
    }
    markup(page, "</table>\n");
}

char *report_html(const json_t *report, const char *folder)
{
    const json_t *tests = json_object_get(report, "tests");
    const json_t *run = json_object_get(report, "run");
    g_autofree char *conclusion = report_sentence(report);
    GString *page = g_string_new(head);

    markup(page, "<title>srdlab: %s</title>\n<h1>%s</h1>\n<p>%s</p>\n", json_text_of(run, "name"),
           json_text_of(run, "name"), conclusion);
    markup(page, "<p>srdlab %s, profile %s, fabric %s%s%s, seed %lld</p>\n",
           json_text_of(run, "srdlab"), json_text_of(run, "profile"), json_text_of(run, "fabric"),
           *json_text_of(run, "kernel") ? " on " : "", json_text_of(run, "kernel"),
           json_integer_of(run, "seed"));
    for (size_t i = 0; i < json_array_size(tests); i++) {
        if (is_problem(json_array_get(tests, i)))
            add_problem(page, json_array_get(tests, i), i, folder);
    }
    add_requirements(page, tests, json_text_of(run, "profile"));
    add_tests(page, tests);
    markup(page, "</html>\n");
    return g_string_free(page, false);
}
