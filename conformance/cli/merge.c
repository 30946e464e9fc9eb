#include "cli.h"

#include "report/formats/merge.h"
#include "report/formats/report.h"

/* That is how a missing shard shows. */
static void print_left_out(const struct test_selection *selection)
{
    if (selection && selection->left_out && *selection->left_out)
        printf("Tests that none of these reports has: %u. The joined report lists them.\n",
               g_strv_length(selection->left_out));
}

int command_merge(char ***words, GError **error)
{
    g_autofree char *out = NULL;
    const GOptionEntry entries[] = {
        {"out", 0, 0, G_OPTION_ARG_FILENAME, &out, "Where the joined report goes", "DIR"},
        {0},
    };
    struct report *report = NULL;
    int status = NO_VERDICT;

    if (cli_parse(words, "DIR...", "Joins the reports of shards into one.",
                  (const GOptionEntry *[]){entries, NULL}, error) &&
        ((out && (*words)[1]) ||
         fail(error, "give --out and the folders; see 'srdlab merge --help'")))
        report = merge_reports(*words + 1, out, error);
    if (report && report_save(report, out, error)) {
        print_left_out(report->selection);
        report_print_summary(stdout, report);
        status = (int)report_conclusion(report);
    }
    g_clear_pointer(&report, report_free);
    return status;
}
