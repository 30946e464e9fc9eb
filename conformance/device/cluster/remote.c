#include "remote.h"

#include "device/abi/abi.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

enum {
    ANSWER_WITHIN_MS = 10000,
};

bool remote_control_address(const char *folder, struct sockaddr_un *name, GError **error)
{
    g_autofree char *path = g_build_filename(folder, "control", NULL);

    *name = (struct sockaddr_un){.sun_family = AF_UNIX};
    return g_strlcpy(name->sun_path, path, sizeof name->sun_path) < sizeof name->sun_path ||
           fail(error, "%s: the path is too long for a socket", path);
}

char *remote_send_command(const char *folder, char *const *words, GError **error)
{
    g_autofree char *command = g_strjoinv(" ", (char **)words);
    char answer[REMOTE_MAX_SIZE] = "";
    struct sockaddr_un name;

    if (!remote_control_address(folder, &name, error))
        return NULL;
    struct pollfd control = {socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), POLLIN, 0};

    errno = ETIMEDOUT;
    /* Binding to an empty name makes the kernel pick one, to which the answer is sent. */
    bool is_answered =
        bind(control.fd, (const struct sockaddr *)&name, sizeof name.sun_family) == 0 &&
        connect(control.fd, (const struct sockaddr *)&name, sizeof name) == 0 &&
        send(control.fd, command, strlen(command), 0) >= 0 &&
        poll(&control, 1, ANSWER_WITHIN_MS) > 0 &&
        recv(control.fd, answer, sizeof answer - 1, 0) > 0;

    if (!is_answered && errno == ENOTDIR)
        fail(error,
             "%s is not a folder; this command goes to the folder that holds the devices' sockets",
             folder);
    else if (!is_answered)
        fail(error, "no 'srdlab devices' or 'exec' answers at %s: %s", name.sun_path,
             g_strerror(errno));
    else if (*answer != REMOTE_DONE)
        fail(error, "%s", answer + 1);
    close(control.fd);
    return *answer == REMOTE_DONE ? g_strdup(answer + 1) : NULL;
}

/* Returns 0 or an errno value. */
static int receive_reply(int connection, struct abi_reply *reply)
{
    int none;

    if (poll(&(struct pollfd){connection, POLLIN, 0}, 1, ANSWER_WITHIN_MS) != 1)
        return ETIMEDOUT;
    int problem = abi_receive_message(connection, reply, sizeof *reply, &none, 0);

    return problem ? problem : reply->error;
}

static int exchange(int connection, const char *path, const struct abi_request *request,
                    struct abi_reply *reply)
{
    struct sockaddr_un name;
    socklen_t size = abi_socket_name(path, &name);
    struct abi_reply nothing;

    if (size == 0)
        return *path ? ENAMETOOLONG : ENOENT;
    if (connect(connection, (const struct sockaddr *)&name, size) != 0)
        return errno;
    abi_send_message(connection, request, sizeof *request, -1, 0);
    int problem = receive_reply(connection, reply);

    /* The connection ends when the reset has happened. */
    if (!problem && request->op == ABI_RESET)
        receive_reply(connection, &nothing);
    return problem;
}

static bool call_device(const char *path, enum abi_op op, struct abi_reply *reply, GError **error)
{
    const struct abi_request request = {op, ABI_VERSION, .value = ABI_RESET_MAGIC};
    int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    int problem = exchange(connection, path, &request, reply);

    close(connection);
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return fail(error, "%s is a folder; this command goes to a device's socket, such as %s/0",
                    path, path);
    if (problem == ENOENT || problem == ECONNREFUSED)
        return fail(error, "%s: no device listens there", path);
    if (problem == EPROTO || problem == EBADMSG)
        return fail(error, "%s: the device is of another version", path);
    return !problem || fail(error, "%s: %s", path, g_strerror(problem));
}

bool remote_read_counters(const char *path, struct srd_counters *counters, GError **error)
{
    struct abi_reply reply = {0};
    bool is_read = call_device(path, ABI_COUNTERS, &reply, error);

    *counters = reply.counters;
    return is_read;
}

bool remote_reset(const char *path, GError **error)
{
    struct abi_reply reply = {0};

    return call_device(path, ABI_RESET, &reply, error);
}
