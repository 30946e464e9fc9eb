#include "cli/cli.h"

#include "base/text.h"
#include "base/timers.h"
#include "logs/logs.h"
#include "rack/rack.h"
#include "report/report.h"
#include "wall/medium.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum {
    LARGEST_MTU = 65535,
};

/* As given, or NULL. */
struct request {
    char *devices;
    char *paths;
    char *mtu;
    char *seed;
    char *timers;
    char *netem;
    char *trace;
};

static bool read_count(const char *option, const char *text, uint64_t least, uint64_t most,
                       uint64_t *count, GError **error)
{
    return !text || (units_count(text, most, count, NULL) && *count >= least) ||
           fail(error, "--%s takes a number from %" PRIu64 " to %" PRIu64, option, least, most);
}

static bool read_request(const struct request *request, struct rack_options *options,
                         struct netem *netem, GError **error)
{
    uint64_t devices = 2;
    uint64_t paths = 8;

    *options = (struct rack_options){.mtu = 9000, .seed = 1, .timers = timers_default};
    if (!read_count("devices", request->devices, 1, MEDIUM_MAX_HOSTS, &devices, error) ||
        !read_count("paths", request->paths, 1, FABRIC_MAX_PATHS, &paths, error) ||
        !read_count("mtu", request->mtu, SMALLEST_MTU, LARGEST_MTU, &options->mtu, error) ||
        !read_count("seed", request->seed, 0, UINT64_MAX, &options->seed, error) ||
        (request->timers && !timers_parse_text(request->timers, &options->timers, error)) ||
        (request->netem && !netem_parse_text(request->netem, netem, error)))
        return false;
    options->devices = (unsigned)devices;
    options->paths = (unsigned)paths;
    options->netem = request->netem ? netem : NULL;
    return !launch_timer_problem(&options->timers) ||
           fail(error, "--timers: %s", launch_timer_problem(&options->timers));
}

static bool run_rack(const struct rack_options *options, GError **error)
{
    sigset_t endings;

    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    sigaddset(&endings, SIGHUP);
    sigprocmask(SIG_BLOCK, &endings, NULL);
    struct rack *rack = rack_open(options, error);

    if (!rack)
        return false;
    g_autofree char *folder = text_one_line(options->folder);
    int signals = signalfd(-1, &endings, SFD_CLOEXEC);

    for (unsigned i = 0; i < options->devices; i++) {
        struct srdlab_address address = rack_address(rack, i);

        printf("%s/%u %s\n", folder, i, address_show(&address).text);
    }
    (void)fflush(stdout);
    rack_run(rack, signals);
    rack_close(rack);
    close(signals);
    return true;
}

static bool serve(const struct request *request, const char *folder, GError **error)
{
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    struct rack_options options;
    struct netem netem;

    if (!read_request(request, &options, &netem, error))
        return false;
    struct trace *trace = request->trace ? logs_load(request->trace, warnings, error) : NULL;

    cli_warn_all(warnings);
    options.folder = folder;
    options.trace = trace;
    bool served = (trace || !request->trace) && run_rack(&options, error);

    trace_free(trace);
    return served;
}

int command_devices(char ***words, GError **error)
{
    struct request request = {0};
    const GOptionEntry own[] = {
        {"devices", 0, 0, G_OPTION_ARG_FILENAME, &request.devices, "How many (default: 2)", "N"},
        {"netem", 0, 0, G_OPTION_ARG_FILENAME, &request.netem, "The impairment of each path",
         "'SPEC'"},
        {"trace", 0, 0, G_OPTION_ARG_FILENAME, &request.trace, "A per-packet trace before it",
         "FILE"},
        {"paths", 0, 0, G_OPTION_ARG_FILENAME, &request.paths, "Equal-cost paths (default: 8)",
         "N"},
        {"mtu", 0, 0, G_OPTION_ARG_FILENAME, &request.mtu, "Of IP (default: 9000)", "N"},
        {"seed", 0, 0, G_OPTION_ARG_FILENAME, &request.seed, "Of the impairment (default: 1)", "N"},
        {"timers", 0, 0, G_OPTION_ARG_FILENAME, &request.timers, "Other than the spec's defaults",
         "'idle=4s ...'"},
        {0},
    };
    bool served =
        cli_parse(words, "FOLDER",
                  "Runs emulated devices on the live fabric until it is interrupted. Prints "
                  "each one's socket in the folder, and its address.",
                  (const GOptionEntry *[]){own, NULL}, error) &&
        (g_strv_length(*words) == 2 || fail(error, "give a folder; see 'srdlab devices --help'")) &&
        serve(&request, (*words)[1], error);

    for (const GOptionEntry *entry = own; entry->long_name; entry++)
        g_free(*(char **)entry->arg_data);
    return served ? 0 : NO_VERDICT;
}
