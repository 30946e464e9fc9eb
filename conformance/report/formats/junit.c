/* The JUnit XML that CI systems read. It has no times, so that one seed gives the same bytes. */
#include "report.h"

#include "common/text.h"
#include "markup.h"

#include <string.h>

static void add_outcome(GString *xml, const json_t *result)
{
    const json_t *first = json_array_get(json_object_get(result, "violations"), 0);
    const char *verdict = json_text_of(result, "verdict");
    g_autofree char *details = report_details(result, NULL);

    if (text_is(json_text_of(result, "deviation"), "expected"))
        markup(xml, "<skipped message=\"a known deviation\">%s</skipped>", details);
    else if (text_is(verdict, "fail"))
        markup(xml, "<failure type=\"%s\" message=\"%s\">%s</failure>",
               json_text_of(first, "requirement"), json_text_of(first, "message"), details);
    else if (text_is(verdict, "error"))
        markup(xml, "<error message=\"%s\"/>", json_text_of(result, "reason"));
    else if (text_is(verdict, "unsupported"))
        markup(xml, "<skipped message=\"%s\"/>", json_text_of(result, "reason"));
    else if (text_is(verdict, "warn"))
        markup(xml, "<system-out>%s</system-out>", details);
}

char *report_junit(const json_t *report)
{
    const json_t *summary = json_object_get(report, "summary");
    const json_t *tests = json_object_get(report, "tests");
    long long expected = report_deviations(report, "expected");
    GString *xml = g_string_new("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n");

    markup(xml,
           "  <testsuite name=\"srdlab: %s\" tests=\"%zu\" failures=\"%lld\" errors=\"%lld\" "
           "skipped=\"%lld\">\n",
           json_text_of(json_object_get(report, "run"), "name"), json_array_size(tests),
           json_integer_of(summary, "fail") - expected, json_integer_of(summary, "error"),
           json_integer_of(summary, "unsupported") + expected);
    for (size_t i = 0; i < json_array_size(tests); i++) {
        const json_t *result = json_array_get(tests, i);
        const char *name = json_text_of(result, "name");
        g_autofree char *group = g_strndup(name, strcspn(name, "/"));

        markup(xml, "    <testcase classname=\"%s\" name=\"%s\">", group, name);
        add_outcome(xml, result);
        markup(xml, "</testcase>\n");
    }
    g_string_append(xml, "  </testsuite>\n</testsuites>\n");
    return g_string_free(xml, false);
}
