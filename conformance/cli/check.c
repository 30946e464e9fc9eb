#include "cli/sitting.h"

#include "report/report.h"

int command_check(char ***words, GError **error)
{
    struct trial trial = {0};
    g_autofree GOptionEntry *shared = trial_entries(&trial);
    int status = NO_VERDICT;

    if (cli_parse(words, "",
                  "Checks an adapter alone: its replies, recovery from a drop, and repeatability.",
                  (const GOptionEntry *[]){shared, NULL}, error) &&
        (!(*words)[1] || fail(error, "'check' takes no arguments"))) {
        g_free(trial.profile);
        trial.profile = g_strdup("service");
        status = sitting_check(&trial, error);
    }
    trial_clear(&trial);
    return status;
}
