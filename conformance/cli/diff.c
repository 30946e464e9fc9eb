#include "cli.h"

#include "capture/input.h"
#include "common/text.h"
#include "report/formats/comparison.h"
#include "report/formats/stored.h"

static bool spares_reports(char *const *given, const char *html, GError **error)
{
    for (; html && *given; given++) {
        g_autofree char *path = stored_report_path(*given);

        if (input_is_same_file(path, html))
            return fail(error, "--html would overwrite %s, which is being read", html);
    }
    return true;
}

static int show(const struct comparison *comparison, bool as_matrix, const char *html,
                GError **error)
{
    g_autofree char *page = html ? comparison_html(comparison) : NULL;

    if (page && !text_write(html, page, error))
        return NO_VERDICT;
    if (as_matrix || comparison->width > 2) {
        comparison_print_matrix(stdout, comparison);
        return 0;
    }
    if (comparison->columns[0].has_seeds != comparison->columns[1].has_seeds) {
        fail(error, "only one of the runs had --seeds, so their tests have different names; run "
                    "both alike");
        return NO_VERDICT;
    }
    comparison_print_changes(stdout, comparison);
    return (int)comparison_conclusion(comparison);
}

int command_diff(char ***words, GError **error)
{
    g_autofree char *html = NULL;
    gboolean as_matrix = false;
    const GOptionEntry entries[] = {
        {"matrix", 0, 0, G_OPTION_ARG_NONE, &as_matrix, "Show the matrix for two reports too",
         NULL},
        {"html", 0, 0, G_OPTION_ARG_FILENAME, &html, "Also write the matrix as a web page", "FILE"},
        {0},
    };
    struct comparison *comparison = NULL;

    if (cli_parse(words, "OLD NEW...",
                  "Shows what changed between two reports, and exits with 1 if a test got worse. "
                  "Shows more reports as a matrix. Each is a report.json or its folder.",
                  (const GOptionEntry *[]){entries, NULL}, error) &&
        spares_reports(*words + 1, html, error))
        comparison = comparison_load(*words + 1 + (g_strcmp0((*words)[1], "--") == 0), error);
    int status = comparison ? show(comparison, as_matrix, html, error) : NO_VERDICT;

    g_clear_pointer(&comparison, comparison_free);
    return status;
}
