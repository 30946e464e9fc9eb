#include "launch.h"

#include "common/address.h"
#include "common/process.h"
#include "common/program.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    CLIENT_DESCRIPTOR = 3,
    /* rto_min is rto_max over this. In real time, less would mostly measure the scheduler. */
    RTO_MIN_DIVISOR = 10,
};

const char *launch_timer_problem(const struct srdlab_timers *timers)
{
    struct srd_config config = SRD_CONFIG_DEFAULT;

    config.address.port = SRD_DEFAULT_PORT;
    config.deadline = timers->deadline;
    config.idle = timers->idle;
    config.rto_max = timers->rto_max;
    config.ack_delay = timers->ack_delay;
    config.rnr_min = timers->rnr_min;
    config.rnr_max = timers->rnr_max;
    return srd_config_problem(&config);
}

static void add_number(GPtrArray *words, const char *option, uint64_t number, const char *unit)
{
    g_ptr_array_add(words, g_strdup_printf("--%s=%" PRIu64 "%s", option, number, unit));
}

static GPtrArray *command_for(const struct launch *launch)
{
    const struct srdlab_timers *timers = &launch->timers;
    const char *program = g_getenv("SRDLAB_DEVICE_PROGRAM");
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);

    g_ptr_array_add(words, program ? g_strdup(program) : program_beside("srd-device"));
    g_ptr_array_add(words, g_strconcat("--address=", address_show(&launch->address).text, NULL));
    if (launch->max_contexts)
        add_number(words, "max-contexts", launch->max_contexts, "");
    if (launch->extensions)
        add_number(words, "extensions", launch->extensions, "");
    add_number(words, "client", CLIENT_DESCRIPTOR, "");
    add_number(words, "mtu", launch->mtu, "");
    add_number(words, "deadline", timers->deadline, "ns");
    add_number(words, "idle", timers->idle, "ns");
    add_number(words, "rto-min", timers->rto_max / RTO_MIN_DIVISOR, "ns");
    add_number(words, "rto-max", timers->rto_max, "ns");
    add_number(words, "ack-delay", timers->ack_delay, "ns");
    add_number(words, "rnr-min", timers->rnr_min, "ns");
    add_number(words, "rnr-max", timers->rnr_max, "ns");
    g_ptr_array_add(words, NULL);
    return words;
}

bool launch_start(const struct launch *launch, struct launched *launched, GError **error)
{
    g_autoptr(GPtrArray) words = command_for(launch);
    int ends[2];
    const struct process_command command = {
        .words = (char **)words->pdata,
        .descriptor_3 = &ends[1],
    };

    *launched = (struct launched){0};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return fail(error, "cannot start a device: %s", g_strerror(errno));
    bool started = process_start(&command, &launched->pid, error);

    close(ends[1]);
    if (!started) {
        close(ends[0]);
        return false;
    }
    int problem = srd_client_attach_socket(ends[0], &launched->device);

    if (problem)
        launch_stop(launched);
    return !problem ||
           fail(error, "cannot attach to a new device: %s", srd_client_error_text(problem));
}

void launch_stop(struct launched *launched)
{
    if (launched->pid == 0)
        return;
    bool is_stuck = !launched->device || srd_client_status(launched->device) == ETIMEDOUT;

    srd_client_detach(launched->device);
    if (is_stuck)
        kill(launched->pid, SIGKILL);
    process_wait(launched->pid);
    *launched = (struct launched){0};
}
