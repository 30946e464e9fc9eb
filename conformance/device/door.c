#include "door.h"

#include "abi.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool lacks_descriptors(int error)
{
    return error == EMFILE || error == ENFILE;
}

struct door door_open(int listener)
{
    return (struct door){listener, listener >= 0 ? fcntl(listener, F_DUPFD_CLOEXEC, 0) : -1};
}

void door_close(struct door *door)
{
    if (door->spare >= 0)
        close(door->spare);
    door->spare = -1;
}

int door_accept(struct door *door)
{
    int socket = accept4(door->listener, NULL, NULL, SOCK_CLOEXEC);

    if (socket >= 0 || !lacks_descriptors(errno))
        return socket;
    /* Left in the queue, it would keep the device awake. */
    door_close(door);
    socket = accept4(door->listener, NULL, NULL, SOCK_CLOEXEC);
    if (socket >= 0) {
        door_refuse(socket, EUSERS);
        close(socket);
    }
    *door = door_open(door->listener);
    return -1;
}

int door_identify(int socket, struct visitor *visitor)
{
    struct ucred peer;
    socklen_t size = sizeof peer;

    /* Whoever may connect, only processes of the device's own user are served. */
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.uid != geteuid())
        return EACCES;
    /* A child that it forked would keep the socket open after its death. */
    *visitor = (struct visitor){peer.pid, (int)syscall(SYS_pidfd_open, peer.pid, 0)};
    if (visitor->process >= 0)
        return 0;
    if (lacks_descriptors(errno))
        return EUSERS;
    return errno == ESRCH ? ESRCH : 0;
}

void door_refuse(int socket, int error)
{
    struct abi_reply refusal = {.error = error};

    abi_send_message(socket, &refusal, sizeof refusal, -1, MSG_DONTWAIT);
}
