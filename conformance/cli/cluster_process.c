/* The child sends two messages: one when it is ready, and one with its counters when it is asked
 * to end. Each is JSON, which is a string if it tells of an error. */
#include "cluster_process.h"

#include "common/process.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    /* Setting up namespaces for many devices in a guest is slow. */
    START_WITHIN_MS = 120000,
    END_WITHIN_MS = 5000,
    MAX_MESSAGE = 200000,
};

struct child {
    struct cluster_options *request;
    int socket;
    int parents_socket;
};

static void tell_parent(const struct child *child, const json_t *message, const GError *error)
{
    g_autofree char *sentence = error ? g_utf8_make_valid(error->message, -1) : NULL;
    g_autoptr(json_t) failure = json_string(sentence);
    g_autofree char *text = json_dumps(error ? failure : message, JSON_COMPACT | JSON_ENCODE_ANY);

    send(child->socket, text, strlen(text), MSG_NOSIGNAL);
}

/* The command's input and output must not stay open for the child's sake. */
static void leave_the_terminal(void)
{
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);

    setsid();
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    close(nothing);
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    prctl(PR_SET_NAME, "srd-device");
}

static int serve(void *context)
{
    const struct child *child = context;
    g_autoptr(GError) error = NULL;

    close(child->parents_socket);
    leave_the_terminal();
    struct cluster *cluster = cluster_open(&child->request->options, &error);

    tell_parent(child, json_null(), error);
    if (!cluster)
        return 0;
    cluster_run(cluster, child->socket);
    /* Otherwise the parent was killed, and the capture is not whole. */
    if (recv(child->socket, &(char){0}, 1, 0) != 1)
        return 0;
    g_autoptr(json_t) counters = cluster_counters_json(cluster);

    cluster_close(cluster);
    cluster_options_end_capture(child->request, &error);
    tell_parent(child, counters, error);
    return 0;
}

static json_t *receive(const struct cluster_process *process, int patience_ms, GError **error)
{
    g_autofree char *text = g_malloc(MAX_MESSAGE);

    if (poll(&(struct pollfd){process->socket, POLLIN, 0}, 1, patience_ms) != 1) {
        fail_as(error, ERROR_IUT_HUNG, "the process of the devices does not answer");
        return NULL;
    }
    ssize_t size = recv(process->socket, text, MAX_MESSAGE, 0);
    g_autoptr(json_t) message = json_loadb(text, (size_t)MAX(size, 0), JSON_DECODE_ANY, NULL);

    if (!message)
        fail_as(error, ERROR_IUT_BROKE, "the process of the devices has died");
    else if (json_is_string(message))
        fail(error, "%s", json_string_value(message));
    return json_is_string(message) ? NULL : g_steal_pointer(&message);
}

static void end(const struct cluster_process *process)
{
    kill(process->pid, SIGKILL);
    process_wait(process->pid);
    close(process->socket);
}

bool cluster_process_start(struct cluster_process *process, struct cluster_options *request,
                           GError **error)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return fail(error, "cannot start the devices: %s", g_strerror(errno));
    process->socket = ends[0];
    process->pid = process_fork(serve, &(struct child){request, ends[1], ends[0]}, SIGKILL);
    close(ends[1]);
    if (process->pid < 0) {
        close(ends[0]);
        return fail(error, "cannot start a process for the devices");
    }
    g_autoptr(json_t) ready = receive(process, START_WITHIN_MS, error);

    if (!ready)
        end(process);
    return ready != NULL;
}

json_t *cluster_process_stop(struct cluster_process *process, GError **error)
{
    kill(process->pid, SIGCONT);
    send(process->socket, "", 1, MSG_NOSIGNAL);
    json_t *counters = receive(process, END_WITHIN_MS, error);

    end(process);
    return counters;
}
