#include "control_socket.h"

#include "device/abi/abi.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool lacks_descriptors(int error)
{
    return error == EMFILE || error == ENFILE;
}

/* A socket that a killed device left behind refuses connections. */
static bool is_stale(const struct sockaddr_un *name)
{
    int probe = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct stat status;
    bool is_refused =
        connect(probe, (const struct sockaddr *)name, sizeof *name) != 0 && errno == ECONNREFUSED;

    close(probe);
    return is_refused && lstat(name->sun_path, &status) == 0 && S_ISSOCK(status.st_mode);
}

int control_socket_listen(const char *path)
{
    struct sockaddr_un name;
    socklen_t size = abi_socket_name(path, &name);

    if (size == 0) {
        errno = *path ? ENAMETOOLONG : ENOENT;
        return -1;
    }
    int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (*path != '@' && is_stale(&name))
        unlink(path);
    mode_t mask = umask(S_IRWXG | S_IRWXO);
    bool listens = bind(listener, (const struct sockaddr *)&name, size) == 0 &&
                   listen(listener, SOMAXCONN) == 0;
    int cause = errno;

    umask(mask);
    if (listens)
        return listener;
    close(listener);
    errno = cause;
    return -1;
}

struct control_socket control_socket_open(int listener)
{
    return (struct control_socket){listener,
                                   listener >= 0 ? fcntl(listener, F_DUPFD_CLOEXEC, 0) : -1};
}

void control_socket_close(struct control_socket *control)
{
    if (control->spare >= 0)
        close(control->spare);
    control->spare = -1;
}

int control_socket_accept(struct control_socket *control)
{
    int socket = accept4(control->listener, NULL, NULL, SOCK_CLOEXEC);

    if (socket >= 0 || !lacks_descriptors(errno))
        return socket;
    /* A connection that stayed in the backlog would keep the poll loop spinning. */
    control_socket_close(control);
    socket = accept4(control->listener, NULL, NULL, SOCK_CLOEXEC);
    if (socket >= 0) {
        control_socket_refuse(socket, EUSERS);
        close(socket);
    }
    *control = control_socket_open(control->listener);
    return -1;
}

int control_socket_identify(int socket, struct peer_process *peer_process)
{
    struct ucred peer;
    socklen_t size = sizeof peer;

    /* Whoever may connect, only processes of the device's own user are served. */
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.uid != geteuid())
        return EACCES;
    /* Watch the process too: a child of it could keep the socket open after it has exited. */
    *peer_process = (struct peer_process){peer.pid, (int)syscall(SYS_pidfd_open, peer.pid, 0)};
    if (peer_process->process >= 0)
        return 0;
    if (lacks_descriptors(errno))
        return EUSERS;
    return errno == ESRCH ? ESRCH : 0;
}

void control_socket_refuse(int socket, int error)
{
    struct abi_reply refusal = {.error = error};

    abi_send_message(socket, &refusal, sizeof refusal, -1, MSG_DONTWAIT);
}
