/* Letting processes in, and telling the others why not. */
#ifndef SERVER_CONTROL_SOCKET_H
#define SERVER_CONTROL_SOCKET_H

#include <sys/types.h>

struct control_socket {
    int listener; /* or -1 */
    int spare;    /* given up for a moment, to refuse a visitor when no descriptor is left */
};

struct peer_process {
    pid_t pid;
    int process; /* a pidfd, or -1 where the system gives none */
};

/* The listener stays the caller's. */
struct control_socket control_socket_open(int listener);
void control_socket_close(struct control_socket *control);

/* A connection, or -1. */
int control_socket_accept(struct control_socket *control);

/* EACCES: it is another user's. ESRCH: it has ended. EUSERS: there is no descriptor to watch it. */
int control_socket_identify(int socket, struct peer_process *peer_process);

void control_socket_refuse(int socket, int error);

#endif
