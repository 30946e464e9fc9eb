/* The JUnit XML that CI systems read. It has no times, so that one seed gives the same bytes. */
#include "render.h"

#include "report/page/markup.h"

#include <string.h>

static void add_outcome(GString *xml, const struct result *result)
{
    const struct result_violation *gravest = result_gravest_violation(result);
    g_autofree char *details = report_details(result, NULL);

    if (result->deviation == DEVIATION_EXPECTED)
        markup(xml, "<skipped message=\"a known deviation\">%s</skipped>", details);
    else if (result->verdict == VERDICT_FAIL)
        markup(xml, "<failure type=\"%s\" message=\"%s\">%s</failure>",
               gravest ? gravest->requirement : "", gravest ? gravest->message : "", details);
    else if (result->verdict == VERDICT_ERROR)
        markup(xml, "<error message=\"%s\"/>", or_empty(result->reason));
    else if (result->verdict == VERDICT_UNSUPPORTED)
        markup(xml, "<skipped message=\"%s\"/>", or_empty(result->reason));
    else if (result->verdict == VERDICT_WARN)
        markup(xml, "<system-out>%s</system-out>", details);
}

char *report_junit(const struct report *report)
{
    const long long *summary = report->summary;
    long long expected = report_expected_failures(report);
    /* --fail-fast was asked for, and its failure already tells a CI system that all is not well. */
    bool is_cut = report->cut_short && report->cut_short->cause != CUT_BY_FAIL_FAST;
    g_autofree char *cut = report_cut_sentence(report);
    GString *xml = g_string_new("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n");

    markup(xml,
           "  <testsuite name=\"srdlab: %s\" tests=\"%u\" failures=\"%lld\" errors=\"%lld\" "
           "skipped=\"%lld\">\n",
           report->run->name, report->tests->len + is_cut, summary[VERDICT_FAIL] - expected,
           summary[VERDICT_ERROR] + is_cut, summary[VERDICT_UNSUPPORTED] + expected);
    for (guint i = 0; i < report->tests->len; i++) {
        const struct result *result = report->tests->pdata[i];
        g_autofree char *group = g_strndup(result->name, strcspn(result->name, "/"));

        markup(xml, "    <testcase classname=\"%s\" name=\"%s\">", group, result->name);
        add_outcome(xml, result);
        markup(xml, "</testcase>\n");
    }
    if (is_cut)
        markup(xml,
               "    <testcase classname=\"srdlab\" name=\"cut short\"><error message=\"%s\"/>"
               "</testcase>\n",
               cut);
    g_string_append(xml, "  </testsuite>\n</testsuites>\n");
    return g_string_free(xml, false);
}
