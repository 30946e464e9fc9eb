#include "test_run.h"

#include <string.h>

int command_check(char ***words, GError **error)
{
    struct run_options run_options = {0};
    g_autofree GOptionEntry *shared = run_options_entries(&run_options, OPTION_RUN_ONLY);
    int status = NO_VERDICT;

    if (cli_parse(words, "",
                  "Checks an adapter of the service or wire profile alone: its replies, recovery "
                  "from a drop, and repeatability.",
                  (const GOptionEntry *[]){shared, NULL}, error) &&
        (!(*words)[1] || fail(error, "'check' takes no arguments"))) {
        g_free(run_options.profile);
        run_options.profile = g_strdup("service");
        status = test_run_check(&run_options, error);
        if (*error && strstr((*error)->message, "'roce'"))
            add_hint(
                error,
                "'check' is not for RoCE. Try the adapter with 'srdlab run --filter roce/plain'.");
    }
    cli_clear(shared);
    return status;
}
