#include "cli.h"

#include "cluster_options.h"
#include "common/process.h"
#include "common/text.h"
#include "device/cluster/environment.h"
#include "report/formats/report.h"

#include <glib/gstdio.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum {
    NAME_WIDTH = 28,
    COLUMN_WIDTH = 12,
};

struct execution {
    struct cluster_options cluster;
    char *counters;
    char *fabric;
    gboolean requires_traffic;
    gboolean is_one_per_rank;
    char **command;
    /* The signal mask and the file limit that we started with, which the command inherits. */
    sigset_t blocked;
    struct rlimit files;
};

static void prepare_child(void *context)
{
    const struct execution *execution = context;

    sigprocmask(SIG_SETMASK, &execution->blocked, NULL);
    setrlimit(RLIMIT_NOFILE, &execution->files);
}

/* Serves the devices and forwards signals until the command ends, and returns its exit code. A
 * signal from the terminal reaches the command directly, so it is not forwarded. */
static int serve_until_it_ends(struct cluster *cluster, GPid child, int signals)
{
    struct signalfd_siginfo signal;

    while (!process_has_ended(child)) {
        cluster_run(cluster, signals);
        if (read(signals, &signal, sizeof signal) > 0 && signal.ssi_signo != SIGCHLD &&
            signal.ssi_code != SI_KERNEL)
            kill(child, (int)signal.ssi_signo);
    }
    return process_exit_code(process_wait(child));
}

/* Adds no row for a counter that is zero on every device, except for the packet counters. */
static void add_row(GString *table, const json_t *devices, const char *counter)
{
    g_autoptr(GString) row = g_string_new(NULL);
    bool is_worth_showing = g_str_has_suffix(counter, "x_pkts");

    for (size_t i = 0; i < json_array_size(devices); i++) {
        long long value =
            json_integer_of(json_object_get(json_array_get(devices, i), "counters"), counter);

        g_string_append_printf(row, " %*lld", COLUMN_WIDTH, value);
        is_worth_showing |= value > 0;
    }
    if (is_worth_showing)
        g_string_append_printf(table, "%-*s%s\n", NAME_WIDTH, counter, row->str);
}

static void print_counters(const json_t *counters)
{
    const json_t *devices = json_object_get(counters, "devices");
    const json_t *network = json_object_get(counters, "network");
    g_autoptr(GString) table = g_string_new(NULL);

    g_string_printf(table, "%-*s", NAME_WIDTH, "srdlab exec:");
    for (size_t i = 0; i < json_array_size(devices); i++) {
        const json_t *device = json_array_get(devices, i);
        g_autofree char *head =
            g_strconcat(json_is_true(json_object_get(device, "alive")) ? "" : "dead ",
                        json_text_of(device, "name"), NULL);

        g_string_append_printf(table, " %*s", COLUMN_WIDTH, head);
    }
    g_string_append_c(table, '\n');
#define ADD_ROW(counter) add_row(table, devices, #counter);
    SRD_COUNTERS(ADD_ROW)
    (void)fprintf(stderr,
                  "%sThe network took %lld packets: %lld dropped, %lld reordered, %lld duplicated, "
                  "%lld corrupted\n",
                  table->str, json_integer_of(network, "packets"),
                  json_integer_of(network, "dropped"), json_integer_of(network, "reordered"),
                  json_integer_of(network, "duplicated"), json_integer_of(network, "corrupted"));
    cluster_options_warn(counters);
}

static int report_results(const struct execution *execution, json_t *counters, int status,
                          GError **error)
{
    json_object_set_new(counters, "status", json_integer(status));
    print_counters(counters);
    g_autofree char *text = json_dumps(counters, JSON_INDENT(1));

    if (execution->counters && !text_write(execution->counters, text, error))
        return NO_VERDICT;
    if (!execution->requires_traffic ||
        json_integer_of(json_object_get(counters, "network"), "packets") > 0)
        return status;
    (void)fputs("srdlab: the command bypassed the devices: they sent no packet. libfabric uses "
                "shared memory within one device; see --device-per-rank and SRDLAB_DEVICE.\n",
                stderr);
    return status ? status : DOES_NOT_CONFORM;
}

static int run_in_environment(struct execution *execution, const struct environment *environment,
                              int signals, GError **error)
{
    const struct process_command command = {
        .words = execution->command,
        .environment = environment->variables,
        .flags =
            G_SPAWN_SEARCH_PATH | G_SPAWN_CHILD_INHERITS_STDIN | G_SPAWN_LEAVE_DESCRIPTORS_OPEN,
        .death_signal = SIGTERM,
        .prepare = prepare_child,
        .context = execution,
    };
    GPid child;

    execution->cluster.options.folder = environment->folder;
    struct cluster *cluster = cluster_open(&execution->cluster.options, error);

    if (!cluster)
        return NO_VERDICT;
    if (!process_start(&command, &child, error)) {
        cluster_close(cluster, NULL);
        return NO_VERDICT;
    }
    int status = serve_until_it_ends(cluster, child, signals);
    g_autoptr(json_t) counters = cluster_counters_json(cluster);

    return cluster_close(cluster, error) ? report_results(execution, counters, status, error)
                                         : NO_VERDICT;
}

static int run(struct execution *execution, GError **error)
{
    struct environment environment;
    int status = NO_VERDICT;

    /* Remove an earlier run's counters, so that they cannot be mistaken for this run's. */
    if (execution->counters && g_file_test(execution->counters, G_FILE_TEST_IS_REGULAR))
        g_unlink(execution->counters);
    sigprocmask(SIG_BLOCK, NULL, &execution->blocked);
    getrlimit(RLIMIT_NOFILE, &execution->files);
    (void)signal(SIGCHLD, SIG_DFL);
    int signals = cluster_options_signals(true);

    if (environment_open(&environment, execution->cluster.options.devices,
                         execution->is_one_per_rank, error))
        status = run_in_environment(execution, &environment, signals, error);
    environment_close(&environment);
    close(signals);
    return status;
}

static bool check_fabric(const char *fabric, GError **error)
{
    return !fabric || text_is(fabric, "live") ||
           fail(error, "the devices of 'exec' can only be joined by --fabric live, whose --netem "
                       "is a model of the kernel's");
}

int command_exec(char ***words, GError **error)
{
    struct execution execution = {0};
    const GOptionEntry own[] = {
        {"fabric", 0, 0, G_OPTION_ARG_FILENAME, &execution.fabric, "What joins the devices",
         "live"},
        {"counters", 0, 0, G_OPTION_ARG_FILENAME, &execution.counters,
         "Write them here too, as JSON", "FILE"},
        {"require-traffic", 0, 0, G_OPTION_ARG_NONE, &execution.requires_traffic,
         "Fail if no device sent a packet", NULL},
        {"device-per-rank", 0, 0, G_OPTION_ARG_NONE, &execution.is_one_per_rank,
         "Show each MPI rank one device, in turn", NULL},
        {0},
    };
    int status = NO_VERDICT;

    cluster_options_init(&execution.cluster);
    if (cli_parse(words, "-- COMMAND...",
                  "Runs unmodified EFA software on emulated devices. Gives its exit status.",
                  (const GOptionEntry *[]){execution.cluster.entries, own, NULL}, error) &&
        (execution.command = cli_command_in(*words, error)) &&
        check_fabric(execution.fabric, error) && cluster_options_read(&execution.cluster, error))
        status = run(&execution, error);
    cluster_options_clear(&execution.cluster);
    g_free(execution.counters);
    g_free(execution.fabric);
    return status;
}
