#include "cli/cli.h"

#include "report/report.h"
#include "wall/guest.h"

int command_guest(char ***words, GError **error)
{
    if (!cli_parse(words, "-- COMMAND...",
                   "Runs a command as root of User-Mode Linux, which has veth and netem, with this "
                   "machine's files and none of its network. Gives the command's exit status.",
                   (const GOptionEntry *[]){NULL}, error))
        return NO_VERDICT;
    char **command = *words + 1 + (g_strcmp0((*words)[1], "--") == 0);

    if (*command)
        return guest_run(command, error);
    fail(error, "give a command; see 'srdlab guest --help'");
    return NO_VERDICT;
}
