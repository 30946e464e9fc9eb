/* An audit as a page with plots, and the files beside it. */
#include "audit.h"
#include "report/audit/common/writing.h"
#include "report/page/page.h"

static void add_cause(GString *page, const struct cause *cause)
{
    markup(page,
           "<tr><td>%s<td><b>%s</b>, in %s %" PRIu64 " %s. %s"
           "<td><button data-flow=\"%" PRIu64 "\" data-start=\"%" PRIu64 "\" data-end=\"%" PRIu64
           "\">Show</button>\n",
           BRIEF(cause->cost), cause_names[cause->kind], cause->noun, cause->context,
           cause_show_span(cause).text, cause->text, cause->flow, cause->start, cause->end);
}

static void add_diagnosis(GString *page, const struct diagnosis *diagnosis)
{
    const GArray *causes = diagnosis->causes;
    g_autofree char *unexplained = diagnosis_show_unexplained(diagnosis);

    if (diagnosis_goodput(diagnosis) > 0)
        markup(page, "<p>The goodput was <b>%s</b>, with %" PRIu64 " bytes accepted in %s.</p>\n",
               units_show_brief_rate(diagnosis_goodput(diagnosis)).text, diagnosis->accepted_bytes,
               BRIEF(diagnosis->last_time - diagnosis->first_time));
    if (causes->len > 0) {
        markup(page, "<h2>What cost the most time</h2>\n<table>");
        for (guint i = 0; i < causes->len; i++)
            add_cause(page, AT(causes, struct cause, i));
        markup(page, "</table>\n");
    }
    if (unexplained)
        markup(page, "<p>%s</p>\n", unexplained);
    if (diagnosis->limits->len > 0)
        markup(page, "<p class=\"note\">%s</p>\n", diagnosis->limits->str);
}

static void add_rule(GString *page, const struct rule_result *result, json_t *marks)
{
    const struct listed_violation *first = AT(result->violations, struct listed_violation, 0);

    markup(page,
           "<section><h3 class=\"%s\">%s</h3><p>%s</p><pre>frame %" PRIu64 ": %s %s</pre>"
           "<p>Violations in all: %" PRIu64 "</p></section>\n",
           result->rule->is_must ? "fail" : "warn", result->rule->id, result->rule->text,
           first->frame, first->device.text, first->message, result->broken);
    for (guint i = 0; i < result->violations->len; i++)
        page_add_mark(marks, AT(result->violations, struct listed_violation, i)->time,
                      result->rule->id);
}

static void add_findings(GString *page, const struct audit *audit, json_t *marks)
{
    const GPtrArray *warnings = audit->results.pass->input->warnings;
    const GArray *rules = audit->results.findings->rules;

    if (audit->reason)
        markup(page, "<p class=\"error\">No verdict: %s.</p>\n", audit->reason->message);
    else if (audit->results.findings->rules_broken == 0)
        markup(page, "<p class=\"pass\">No rule is broken, of %u checked.</p>\n",
               audit->results.findings->rules_checked);
    for (guint i = 0; i < warnings->len; i++) {
        g_autofree char *warning = text_one_line(warnings->pdata[i]);

        markup(page, "<p class=\"warn\">Warning: %s</p>\n", warning);
    }
    for (guint i = 0; i < rules->len; i++) {
        if (AT(rules, struct rule_result, i)->violations->len > 0)
            add_rule(page, AT(rules, struct rule_result, i), marks);
    }
}

static char *audit_html(const struct audit *audit, const GPtrArray *histories)
{
    const GArray *files = audit->results.pass->input->files;
    const char *path = AT(files, struct input_file, 0)->path;
    g_autofree char *name = text_one_line(text_is(path, "-") ? "Standard input" : path);
    g_autofree char *data = history_plot_data(histories);
    g_autofree char *text = audit_text(audit);
    g_autoptr(json_t) marks = json_array();
    GString *page = page_new(name);

    markup(page, "<h1>%s%s</h1>\n", name, files->len > 1 ? ", and more" : "");
    add_findings(page, audit, marks);
    add_diagnosis(page, audit->results.diagnosis);
    if (audit->results.history->rows->len > 0) {
        markup(page, "<h2>Plots</h2>\n");
        page_add_plots(page, &(struct plots){data, marks, .statistic = "all"});
    }
    markup(page,
           "<h2>Details</h2>\n<pre>%s</pre>\n<p><a href=\"audit.json\">JSON</a> · "
           "<a href=\"perfetto.json\">Trace for Perfetto</a></p>\n",
           text);
    return page_finish(page, audit->results.history->rows->len > 0);
}

bool audit_save(const struct audit *audit, const char *folder, GError **error)
{
    g_autofree char *page_path = g_build_filename(folder, "index.html", NULL);
    g_autofree char *json_path = g_build_filename(folder, "audit.json", NULL);
    g_autofree char *trace_path = g_build_filename(folder, "perfetto.json", NULL);
    g_autoptr(GPtrArray) histories = g_ptr_array_new();

    g_ptr_array_add(histories, audit->results.history);
    g_autofree char *page = audit_html(audit, histories);
    g_autofree char *json = audit_json(audit);

    return history_write_perfetto(histories, trace_path, error) &&
           text_write(json_path, json, error) && text_write(page_path, page, error);
}
