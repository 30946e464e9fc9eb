#include "cluster_options.h"

#include "cli.h"
#include "common/extensions.h"
#include "common/text.h"
#include "common/timers.h"
#include "network/model/topology_text.h"
#include "network/real/medium.h"
#include "protocols/traces/convert.h"
#include "report/formats/report.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/signalfd.h>

enum {
    LARGEST_MTU = 65535,
};

void cluster_options_init(struct cluster_options *request)
{
    const GOptionArg text = G_OPTION_ARG_FILENAME;

    *request = (struct cluster_options){
        .entries = {
            {"devices", 0, 0, text, &request->devices, "How many (default: 2)", "N"},
            {"netem", 0, 0, text, &request->netem, "The impairment of each route", "'SPEC'"},
            {"trace", 0, 0, text, &request->trace, "A per-packet trace before it", "FILE"},
            {"fault", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request->faults,
             "Such as 'device=0 wr=5 rnr'; may be repeated", "'RULE'"},
            {"routes", 0, 0, text, &request->paths, "Equal-cost routes (default: 8)", "N"},
            {"paths", 0, 0, text, &request->paths, "The same as --routes", "N"},
            {"topology", 0, 0, text, &request->topology,
             "Switches in place of routes, such as 'fat-tree k=4'", "'WORDS'"},
            {"mtu", 0, 0, text, &request->mtu, "Of IP (default: 9000)", "N"},
            {"seed", 0, 0, text, &request->seed, "Of the impairment (default: 1)", "N"},
            {"timers", 0, 0, text, &request->timers, "Other than the spec's defaults",
             "'idle=4s ...'"},
            {"extensions", 0, 0, text, &request->extensions, "To turn on in each device", "ecn"},
            {"pcap", 0, 0, text, &request->pcap, "Capture every packet that a device sends",
             "FILE"},
        }};
}

void cluster_options_clear(struct cluster_options *request)
{
    cli_clear(request->entries);
    trace_free(request->loaded_trace);
    g_free(request->loaded_topology);
    g_clear_pointer(&request->options.capture, capture_abandon);
}

bool cluster_options_end_capture(struct cluster_options *request, GError **error)
{
    return !request->options.capture ||
           capture_end(g_steal_pointer(&request->options.capture), error);
}

static bool read_count(const char *option, const char *text, uint64_t least, uint64_t most,
                       uint64_t *count, GError **error)
{
    return !text || (units_count(text, most, count, NULL) && *count >= least) ||
           fail(error, "--%s takes a number from %" PRIu64 " to %" PRIu64, option, least, most);
}

static bool load_trace(struct cluster_options *request, GError **error)
{
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);

    request->options.trace = request->loaded_trace =
        convert_and_load(request->trace, warnings, error);
    cli_warn_all(warnings);
    return request->loaded_trace != NULL;
}

static bool read_extensions(const char *text, uint64_t *extensions, GError **error)
{
    return !text || (extensions_parse(text, extensions, NULL) && *extensions <= EXTENSION_ECN) ||
           fail(error, "--extensions: the device has only 'ecn', not '%s'", text);
}

static bool read_topology(struct cluster_options *request, GError **error)
{
    struct cluster_config *options = &request->options;
    g_auto(GStrv) words = text_words(request->topology);

    if (request->paths)
        return fail(error, "give --routes or --topology, not both");
    request->loaded_topology = topology_read(words, options->devices, &request->ports, error);
    if (!request->loaded_topology) {
        g_prefix_error(error, "--topology: ");
        return false;
    }
    options->topology = request->loaded_topology;
    options->ports = &request->ports;
    options->paths = options->topology->nodes[topology_top(options->topology)];
    return true;
}

bool cluster_options_read(struct cluster_options *request, GError **error)
{
    struct cluster_config *options = &request->options;
    uint64_t devices = 2;
    uint64_t paths = 8;

    *options = (struct cluster_config){.mtu = 9000, .seed = 1, .timers = timers_default};
    if (!read_count("devices", request->devices, 1, MEDIUM_MAX_HOSTS, &devices, error) ||
        !read_count("routes", request->paths, 1, FABRIC_MAX_PATHS, &paths, error) ||
        !read_count("mtu", request->mtu, SMALLEST_MTU, LARGEST_MTU, &options->mtu, error) ||
        !read_count("seed", request->seed, 0, UINT64_MAX, &options->seed, error) ||
        !read_extensions(request->extensions, &options->extensions, error) ||
        (request->timers && !timers_parse_text(request->timers, &options->timers, error)) ||
        (request->netem && !netem_parse_text(request->netem, &request->impairment, error)) ||
        (request->trace && !load_trace(request, error)))
        return false;
    options->devices = (unsigned)devices;
    options->paths = (unsigned)paths;
    options->netem = request->netem ? &request->impairment : NULL;
    options->faults = request->faults;
    if (cluster_timer_problem(options))
        return fail(error, "--timers: %s", cluster_timer_problem(options));
    if (g_getenv("SRDLAB_DEVICE_PROGRAM"))
        cli_warn(
            "SRDLAB_DEVICE_PROGRAM is only for srd-device-iut; these devices are srdlab's own");
    return (!request->topology || read_topology(request, error)) &&
           (!request->pcap || (options->capture = capture_begin(request->pcap, error)));
}

int cluster_options_signals(bool with_children)
{
    sigset_t signals;
    struct sigaction hangup;

    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGQUIT);
    /* A blocked signal arrives even if nohup has had it ignored. */
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&signals, SIGHUP);
    if (with_children)
        sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_CLOEXEC);
}

void cluster_options_warn(const json_t *counters)
{
    const json_t *faults = json_object_get(counters, "faults");

    for (size_t i = 0; i < json_array_size(faults); i++) {
        const json_t *fault = json_array_get(faults, i);
        g_autofree char *rule = text_one_line(json_text_of(fault, "rule"));
        g_autofree char *message = g_strdup_printf("the fault '%s' never fired", rule);

        if (json_integer_of(fault, "fired") == 0)
            cli_warn(message);
    }
}
