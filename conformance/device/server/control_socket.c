#include "control_socket.h"

#include "device/abi/abi.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool lacks_descriptors(int error)
{
    return error == EMFILE || error == ENFILE;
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
