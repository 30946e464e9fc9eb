#include "cli.h"

#include "cluster_process.h"
#include "common/process.h"
#include "common/text.h"
#include "device/cluster/environment.h"
#include "report/formats/report.h"

#include <glib/gstdio.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum {
    NAME_WIDTH = 28,
    COLUMN_WIDTH = 12,
    SIGNAL_STATUS = 128, /* A shell adds a fatal signal's number to this. */
};

struct execution {
    struct cluster_options cluster;
    char *counters;
    char *fabric;
    char *without;
    gboolean enforces_memlock;
    struct efa_options efa;
    gboolean requires_traffic;
    gboolean is_one_per_rank;
    char **command;
    sigset_t blocked; /* the signal mask that we started with, which the command inherits */
};

static void prepare_child(void *context)
{
    const struct execution *execution = context;

    sigprocmask(SIG_SETMASK, &execution->blocked, NULL);
}

/* The terminal signals its foreground process group, but a hangup goes to the session's leader. */
static bool has_reached(GPid command, const struct signalfd_siginfo *signal)
{
    return signal->ssi_code == SI_KERNEL && getpgid(command) == getpgrp() &&
           (signal->ssi_signo != SIGHUP || getsid(0) != getpid());
}

static char **list_children(void)
{
    g_autofree char *path = g_strdup_printf("/proc/self/task/%d/children", getpid());
    g_autofree char *list = NULL;

    return text_words(g_file_get_contents(path, &list, NULL, NULL) ? list : "");
}

/* Kills our other children, and in turn theirs, which a subreaper inherits. */
static void end_orphans(char **spared)
{
    for (bool has_ended_one = true; has_ended_one;) {
        g_auto(GStrv) children = list_children();

        has_ended_one = false;
        for (char **child = children; *child; child++) {
            GPid pid = (GPid)g_ascii_strtoll(*child, NULL, 10);

            if (!g_strv_contains((const char *const *)spared, *child) && kill(pid, SIGKILL) == 0)
                has_ended_one |= process_wait(pid) != -1;
        }
    }
}

/* Forwards signals until the command ends, and returns its exit code. If the devices die, nothing
 * would complete its programs' WRs, so they could spin for ever. */
static int await_command(GPid command, GPid devices, int signals)
{
    struct signalfd_siginfo signal;
    g_auto(GStrv) spared = NULL; /* A shell that became srdlab may have left it children. */

    while (!process_has_ended(command)) {
        if (!spared && process_has_ended(devices)) {
            spared = list_children();
            prctl(PR_SET_CHILD_SUBREAPER, 1);
            kill(command, SIGTERM);
        }
        if (read(signals, &signal, sizeof signal) > 0 && signal.ssi_signo != SIGCHLD &&
            !has_reached(command, &signal))
            kill(command, (int)signal.ssi_signo);
    }
    int status = process_exit_code(process_wait(command));

    if (spared)
        end_orphans(spared);
    return status;
}

/* Returns one that asks us to end and has not been read, or 0. */
static int pending_signal(int signals)
{
    struct signalfd_siginfo signal;

    while (poll(&(struct pollfd){signals, POLLIN, 0}, 1, 0) == 1 &&
           read(signals, &signal, sizeof signal) > 0) {
        if (signal.ssi_signo != SIGCHLD)
            return (int)signal.ssi_signo;
    }
    return 0;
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

/* Gives the exit status of a run in which no device sent a packet. */
static int explain_silence(const struct execution *execution, bool was_opened, int status)
{
    const struct cluster_config *options = &execution->cluster.options;
    bool is_failure = execution->requires_traffic && status == 0;
    bool is_impaired = options->netem || options->trace || options->faults;

    if (!was_opened)
        cli_warn("no program opened a device. It may have chosen another transport, as MPI does "
                 "unless it is told. It cannot see the devices if it is static, runs as another "
                 "user, loads libibverbs with RTLD_DEEPBIND, or has lost LD_PRELOAD from its "
                 "environment.");
    if (is_failure || (is_impaired && was_opened && status == 0))
        (void)fprintf(stderr,
                      "srdlab: %sthe command bypassed the devices: they sent no packet.%s\n",
                      is_failure ? "" : "warning: ",
                      was_opened ? " libfabric uses shared memory within one device; see "
                                   "--device-per-rank and SRDLAB_DEVICE."
                                 : "");
    return is_failure ? DOES_NOT_CONFORM : status;
}

static int report_results(const struct execution *execution, json_t *counters, int status,
                          GError **error)
{
    json_object_set_new(counters, "status", json_integer(status));
    print_counters(counters);
    g_autofree char *text = json_dumps(counters, JSON_INDENT(1));

    if (execution->counters && !text_write(execution->counters, text, error))
        return NO_VERDICT;
    if (json_integer_of(json_object_get(counters, "network"), "packets") > 0)
        return status;
    return explain_silence(execution, json_is_true(json_object_get(counters, "opened")), status);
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
    struct cluster_process devices;
    GPid child;

    execution->cluster.options.folder = environment->own_folder;
    if (!cluster_process_start(&devices, &execution->cluster, error))
        return NO_VERDICT;
    int early_signal = pending_signal(signals);

    if (early_signal) {
        json_decref(cluster_process_stop(&devices, NULL));
        return SIGNAL_STATUS + early_signal;
    }
    if (environment_misses(*execution->command))
        cli_warn("the command is linked statically, so it cannot see the devices. The dynamic "
                 "programs that it starts can.");
    bool has_started = process_start(&command, &child, error);
    int status = has_started ? await_command(child, devices.pid, signals) : NO_VERDICT;
    g_autoptr(json_t) counters = cluster_process_stop(&devices, has_started ? error : NULL);

    return has_started && counters ? report_results(execution, counters, status, error)
                                   : NO_VERDICT;
}

static int run(struct execution *execution, GError **error)
{
    struct environment environment;
    sigset_t broken_pipe;
    int status = NO_VERDICT;

    /* Remove an earlier run's counters, so that they cannot be mistaken for this run's. */
    if (execution->counters && g_file_test(execution->counters, G_FILE_TEST_IS_REGULAR))
        g_unlink(execution->counters);
    /* The reader of our output may leave early, as head does. */
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    sigprocmask(SIG_BLOCK, &broken_pipe, &execution->blocked);
    (void)signal(SIGCHLD, SIG_DFL);
    int signals = cluster_options_signals(true);

    if (environment_open(&environment, execution->cluster.options.devices,
                         execution->is_one_per_rank, error))
        status = run_in_environment(execution, &environment, signals, error);
    environment_close(&environment);
    close(signals);
    return status;
}

static bool read_options(struct execution *execution, GError **error)
{
    struct cluster_config *options = &execution->cluster.options;

    options->efa = &execution->efa;
    options->is_on_netem = text_is(execution->fabric, "netem");
    execution->efa.enforces_memlock = execution->enforces_memlock;
    if (execution->fabric && !options->is_on_netem && !text_is(execution->fabric, "live"))
        return fail(error, "--fabric takes live or netem, not '%s'", execution->fabric);
    if (options->is_on_netem && (options->trace || options->topology))
        return fail(error,
                    "the kernel's netem has no --trace and no --topology; use --fabric live");
    if (!execution->without ||
        efa_capabilities_parse(execution->without, &execution->efa.without, error))
        return true;
    g_prefix_error(error, "--without: ");
    return false;
}

/* Asked before anything is written, so that a typing mistake costs no earlier capture. */
static bool can_run(const char *program, GError **error)
{
    g_autofree char *path = g_find_program_in_path(program);

    return path || fail(error, "cannot run '%s': there is no such program, or it is not executable",
                        program);
}

int command_exec(char ***words, GError **error)
{
    struct execution execution = {0};
    const GOptionEntry own[] = {
        {"fabric", 0, 0, G_OPTION_ARG_FILENAME, &execution.fabric,
         "What joins the devices: the model (default), or the kernel's netem", "live|netem"},
        {"without", 0, 0, G_OPTION_ARG_FILENAME, &execution.without,
         "As older cards: rdma-read, rdma-write, unsolicited-receive, direct-queues",
         "CAPABILITY,..."},
        {"enforce-memlock", 0, 0, G_OPTION_ARG_NONE, &execution.enforces_memlock,
         "Refuse regions beyond RLIMIT_MEMLOCK, as a real card does", NULL},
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
        (execution.command = cli_command_in(*words, error)) && can_run(*execution.command, error) &&
        cluster_options_read(&execution.cluster, error) && read_options(&execution, error))
        status = run(&execution, error);
    cluster_options_clear(&execution.cluster);
    g_free(execution.counters);
    g_free(execution.fabric);
    g_free(execution.without);
    return status;
}
