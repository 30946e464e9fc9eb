/* Letting processes in, and telling the others why not. */
#ifndef DEVICE_DOOR_H
#define DEVICE_DOOR_H

#include <sys/types.h>

struct door {
    int listener; /* or -1 */
    int spare;    /* given up for a moment, to refuse a visitor when no descriptor is left */
};

struct visitor {
    pid_t pid;
    int process; /* a pidfd, or -1 where the system gives none */
};

/* The listener stays the caller's. */
struct door door_open(int listener);
void door_close(struct door *door);

/* A connection, or -1. */
int door_accept(struct door *door);

/* EACCES: it is another user's. ESRCH: it has ended. EUSERS: there is no descriptor to watch it. */
int door_identify(int socket, struct visitor *visitor);

void door_refuse(int socket, int error);

#endif
