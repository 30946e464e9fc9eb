/* A comparison of reports as one page, with no script and nothing to fetch. */
#include "comparison.h"

#include "render.h"
#include "report/page/page.h"

static const char style[] =
    "<style>thead th{position:sticky;top:0;background:#fff}td{padding-left:6px}"
    "td.pass{background:#e3f4e6}td.fail,td.error{background:#fbe4e2}td.warn{background:#fdf1d6}"
    ".absent{color:#666}</style>\n";

static void add_column(GString *page, const struct comparison_column *column)
{
    markup(page, "<li><b>%s</b><br>%s<br>%s", column->path, column->sentence, column->settings);
    if (column->cut)
        markup(page, "<br><span class=\"error\">%s</span>", column->cut);
    markup(page, "\n");
}

static void add_row(GString *page, const struct comparison_row *row)
{
    markup(page, "<tr><td>%s", row->name);
    for (size_t i = 0; i < row->width; i++) {
        const struct comparison_cell *cell = &row->cells[i];
        const char *verdict = comparison_verdict(cell);

        markup(page, "<td class=\"%s\" title=\"%s\">%s <small>%s</small>", verdict,
               or_empty(cell->message), verdict, or_empty(cell->broken));
    }
    markup(page, "\n");
}

char *comparison_html(const struct comparison *comparison)
{
    GString *page = page_new("comparison");

    g_string_append(page, style);
    markup(page, "<h1>Comparison</h1>\n<ol>\n");
    for (size_t i = 0; i < comparison->width; i++)
        add_column(page, &comparison->columns[i]);
    markup(page, "</ol>\n<table><thead><tr><th>Test");
    for (size_t i = 0; i < comparison->width; i++)
        markup(page, "<th>%zu. %s", i + 1, comparison->columns[i].name);
    markup(page, "\n<tbody>\n");
    for (guint i = 0; i < comparison->rows->len; i++)
        add_row(page, comparison->rows->pdata[i]);
    markup(page, "</table>\n");
    return page_finish(page, false);
}
