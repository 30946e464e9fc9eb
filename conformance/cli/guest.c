#include "cli.h"

#include "network/real/guest.h"
#include "report/formats/report.h"

int command_guest(char ***words, GError **error)
{
    if (!cli_parse(words, "-- COMMAND...",
                   "Runs a command as root of User-Mode Linux, which has veth and netem, with this "
                   "machine's files and none of its network. Gives the command's exit status.",
                   (const GOptionEntry *[]){NULL}, error))
        return NO_VERDICT;
    char **command = cli_command_in(*words, error);

    return command ? guest_run(command, error) : NO_VERDICT;
}
