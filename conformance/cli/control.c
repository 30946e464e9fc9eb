#include "cli.h"

#include "common/text.h"
#include "device/cluster/cluster.h"
#include "report/formats/report.h"

#include <inttypes.h>

static void print_counters(const struct srd_counters *counters, bool as_json)
{
    if (as_json) {
        g_autoptr(json_t) whole =
            json_pack("{si so}", "format", 1, "counters", device_counters_json(counters));

        json_dumpf(whole, stdout, JSON_INDENT(1));
        putchar('\n');
        return;
    }
#define PRINT(counter) printf(#counter " %" PRIu64 "\n", counters->counter);
    SRD_COUNTERS(PRINT)
}

static bool control_device(const char *path, bool resets, bool as_json, GError **error)
{
    struct srd_device *device = NULL;
    int problem = srd_client_attach(path, &device);
    const struct srd_counters *counters = problem || resets ? NULL : srd_device_counters(device);

    if (!problem)
        problem = resets ? srd_client_reset(device) : srd_client_status(device);
    if (!problem && counters)
        print_counters(counters, as_json);
    srd_client_detach(device);
    return !problem || fail(error, "%s: %s", path, srd_client_error_text(problem));
}

static bool control(char **words, bool as_json, GError **error)
{
    if (g_strv_length(words) < 2)
        return fail(error, "give a socket or folder, and a command; see 'srdlab control --help'");
    if (as_json && !text_is(words[1], "counters"))
        return fail(error, "--json is only for 'counters'");
    if ((text_is(words[1], "counters") || text_is(words[1], "reset")) && !words[2])
        return control_device(words[0], text_is(words[1], "reset"), as_json, error);
    g_autofree char *answer = cluster_send_command(words[0], words + 1, error);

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
                  "  kill path N    at once; also 'kill device N'\n"
                  "  netem SPEC     for all paths, or after 'forward', 'reverse' or 'path N'\n"
                  "  heal           end every impairment\n"
                  "  counts         print what the network has done to packets",
                  (const GOptionEntry *[]){own, NULL}, error) &&
        control(*words + 1, json, error);

    return done ? 0 : NO_VERDICT;
}
