/* The device's listening socket. It accepts clients, and tells those that it refuses why. */
#ifndef SERVER_CONTROL_SOCKET_H
#define SERVER_CONTROL_SOCKET_H

#include <sys/types.h>

struct control_socket {
    int listener; /* or -1 */
    /* A descriptor in reserve. When no other is left, closing it makes room to accept a connection
     * and refuse it. */
    int spare;
};

struct peer_process {
    pid_t pid;
    int process; /* a pidfd, or -1 where the system gives none */
};

/* Returns a socket that listens at the path, or -1 with errno set. It replaces a dead one there. */
int control_socket_listen(const char *path);

/* The caller keeps ownership of the listener. */
struct control_socket control_socket_open(int listener);
void control_socket_close(struct control_socket *control);

/* Returns a new connection, or -1. */
int control_socket_accept(struct control_socket *control);

/* Finds the process at the other end of a connection. Returns 0, EACCES if it belongs to another
 * user, ESRCH if it has exited, or EUSERS if there is no descriptor left to watch it with. */
int control_socket_identify(int socket, struct peer_process *peer_process);

/* Sends a reply that holds only that error. The caller closes the connection. */
void control_socket_refuse(int socket, int error);

#endif
