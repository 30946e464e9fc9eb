#include "cli/sitting.h"

#include "base/text.h"
#include "capture/replay.h"
#include "report/report.h"
#include "runner/suite.h"

static int print_scenario(const char *path, unsigned roles, GError **error)
{
    if (roles != ROLE_SENDER && roles != ROLE_RECEIVER) {
        fail(error, "--print needs --role");
        return NO_VERDICT;
    }
    struct flow *flow = flow_load(path, error);

    if (!flow)
        return NO_VERDICT;
    g_autofree char *text =
        roles == ROLE_SENDER ? replay_to_sender(flow) : replay_to_receiver(flow);

    (void)fputs(text, stdout);
    flow_free(flow);
    return 0;
}

static int play_capture(const struct trial *trial, const char *path, unsigned roles, GError **error)
{
    g_autoptr(GPtrArray) suite = suite_new();
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);

    if (!suite_add_capture(suite, path, roles, notes, error))
        return NO_VERDICT;
    for (guint i = 0; i < notes->len; i++)
        (void)fprintf(stderr, "srdlab: %s\n", (const char *)notes->pdata[i]);
    return trial_run(trial, suite, error);
}

static bool check_words(char **words, const char *role, unsigned *roles, GError **error)
{
    static const char *const names[] = {"receiver", "sender", NULL};

    *roles =
        role ? (unsigned)(text_index(role, names) + ROLE_RECEIVER) : ROLE_RECEIVER | ROLE_SENDER;
    if (*roles == 0)
        return fail(error, "--role takes receiver or sender, not '%s'", role);
    return g_strv_length(words) == 2 || fail(error, "give one capture; see 'srdlab replay --help'");
}

int command_replay(char ***words, GError **error)
{
    struct trial trial = {0};
    g_autofree char *role = NULL;
    gboolean print = false;
    g_autofree GOptionEntry *shared = trial_entries(&trial);
    const GOptionEntry own[] = {
        {"role", 0, 0, G_OPTION_ARG_FILENAME, &role, "The IUT's side (default: each in turn)",
         "receiver|sender"},
        {"print", 0, 0, G_OPTION_ARG_NONE, &print,
         "Print the scenario for that role, and run nothing", NULL},
        {0},
    };
    unsigned roles = 0;
    int status = NO_VERDICT;

    if (cli_parse(words, "CAPTURE",
                  "Plays one side of a pcap or pcapng file against an implementation.",
                  (const GOptionEntry *[]){shared, own, NULL}, error) &&
        check_words(*words, role, &roles, error))
        status = print ? print_scenario((*words)[1], roles, error)
                       : play_capture(&trial, (*words)[1], roles, error);
    trial_clear(&trial);
    return status;
}
