/* supervise SEED ADDRESS COMMAND: runs a command under the supervisor until it ends, and copies its
 * output. Each datagram that it sends comes back at once, from the address that it was sent to. */
#include "common/address.h"
#include "common/process.h"
#include "iut/supervisor/supervisor.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    PATIENCE_SECONDS = 60,
    FAILURE = 125,
};

static void copy(struct pollfd *from, int to)
{
    char bytes[4096];
    ssize_t size = from->revents ? read(from->fd, bytes, sizeof bytes) : -1;

    if (size == 0 || (size > 0 && write(to, bytes, (size_t)size) != size))
        from->fd = -1;
}

static bool echo(struct supervisor *supervisor)
{
    struct supervisor_datagram datagram;
    bool has_echoed = false;

    while (supervisor_take(supervisor, &datagram)) {
        supervisor_deliver(supervisor, &datagram);
        g_bytes_unref(datagram.payload);
        has_echoed = true;
    }
    return has_echoed;
}

static bool run(struct supervisor *supervisor, int *status, GError **error)
{
    struct supervisor_streams streams = supervisor_streams(supervisor);
    struct pollfd watch[] = {{streams.output, POLLIN, 0}, {streams.errors, POLLIN, 0}};
    int64_t deadline = g_get_monotonic_time() + PATIENCE_SECONDS * G_TIME_SPAN_SECOND;

    supervisor_set_time(supervisor, 0);
    while (g_get_monotonic_time() < deadline) {
        enum supervisor_outcome outcome = supervisor_run(supervisor, watch, 2, deadline, error);

        if (outcome == SUPERVISOR_FAILED)
            return false;
        bool has_output = poll(watch, 2, 0) > 0;

        copy(&watch[0], STDOUT_FILENO);
        copy(&watch[1], STDERR_FILENO);
        if (outcome == SUPERVISOR_BUSY || has_output || echo(supervisor))
            continue;
        /* Asking for the status lets the command run on, so there may be more output. */
        bool has_ended = supervisor_status(supervisor, status);

        if (poll(watch, 2, 0) > 0)
            continue;
        if (has_ended)
            return true;
        if (supervisor_next(supervisor, 0) != NEVER)
            supervisor_set_time(supervisor, supervisor_next(supervisor, 0));
    }
    return fail(error, "does not end");
}

int main(int argc, char **argv)
{
    struct supervisor_options options = {.mtu = USUAL_MTU, .origin = 100000 * SECOND};
    g_autoptr(GError) error = NULL;
    int status = 0;

    if (argc != 4 || !units_count(argv[1], UINT64_MAX, &options.seed, NULL) ||
        !address_parse(argv[2], &options.address))
        return FAILURE;
    options.command = argv[3];
    options.has_shim = true;
    struct supervisor *supervisor = supervisor_open(&options, &error);

    if (supervisor) {
        run(supervisor, &status, &error);
        supervisor_close(supervisor);
    }
    if (error)
        g_printerr("supervise: %s\n", error->message);
    return error ? FAILURE : process_exit_code(status);
}
