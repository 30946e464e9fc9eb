#include "cli.h"

#include "common/text.h"
#include "device/cluster/cluster.h"
#include "device/cluster/remote.h"
#include "report/formats/report.h"

#include <inttypes.h>

static void print_counters(const struct srd_counters *counters, bool as_json)
{
    if (as_json) {
        g_autoptr(json_t) whole =
            json_pack("{si so}", "format", 1, "counters", device_counters_json(counters));

        json_dumpf(whole, stdout, JSON_INDENT(1));
        (void)putchar('\n');
        return;
    }
#define PRINT(counter) printf(#counter " %" PRIu64 "\n", counters->counter);
    SRD_COUNTERS(PRINT)
}

static bool control_device(const char *path, bool resets, bool as_json, GError **error)
{
    struct srd_counters counters;

    if (resets)
        return remote_reset(path, error);
    if (!remote_read_counters(path, &counters, error))
        return false;
    print_counters(&counters, as_json);
    return true;
}

static bool control(char **words, bool as_json, GError **error)
{
    if (g_strv_length(words) < 2)
        return fail(error, "give a socket or folder, and a command; see 'srdlab control --help'");
    if (as_json && !text_is(words[1], "counters"))
        return fail(error, "--json is only for 'counters'");
    if ((text_is(words[1], "counters") || text_is(words[1], "reset")) && !words[2])
        return control_device(words[0], text_is(words[1], "reset"), as_json, error);
    g_autofree char *answer = remote_send_command(words[0], words + 1, error);

    return answer && fputs(answer, stdout) != EOF;
}

int command_control(char ***words, GError **error)
{
    gboolean json = false;
    const GOptionEntry own[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print the counters as JSON", NULL},
        {0},
    };
    bool done =
        cli_parse(words, "SOCKET|FOLDER COMMAND...",
                  "To a device's socket:\n"
                  "  counters       print them, under EFA's names\n"
                  "  reset          it loses its contexts and its clients\n"
                  "To the FOLDER of 'srdlab devices' or $SRDLAB_RACK under 'srdlab exec':\n"
                  "  fault RULE     as with --fault; its WRs count from now\n"
                  "  kill route N   at once; also 'kill device N'\n"
                  "  cut device N   drop all its packets; 'for TIME' may follow\n"
                  "  down device N  the same, and its programs see the port go down\n"
                  "  up device N    end either of those\n"
                  "  netem SPEC     for all routes, or after 'forward', 'reverse', 'route N',\n"
                  "                 'uplink N' or 'downlink N'\n"
                  "  link A B ...   change a link of --topology, as in 'link leaf0 spine1 down';\n"
                  "                 'port' changes only the way from A to B\n"
                  "  heal           end every impairment\n"
                  "  counts         print what the network has done to packets",
                  (const GOptionEntry *[]){own, NULL}, error) &&
        control(*words + 1, json, error);

    return done ? 0 : NO_VERDICT;
}
