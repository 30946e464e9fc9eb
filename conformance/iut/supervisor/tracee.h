/* The memory of a supervised thread, and what /proc says of it. */
#ifndef SUPERVISOR_TRACEE_H
#define SUPERVISOR_TRACEE_H

#include "state.h"

/* False if the thread has no such memory. */
bool tracee_read(const struct thread *thread, uint64_t address, void *bytes, size_t size);
bool tracee_write(const struct thread *thread, uint64_t address, const void *bytes, size_t size);

/* Writes a call's output unless the address is 0. Gives 0 or -EFAULT. */
int64_t tracee_give(const struct thread *thread, uint64_t address, const void *bytes, size_t size);

struct tracee_activity {
    char state;     /* 'R', 'S' and so on; 0 if the thread is gone */
    uint64_t ticks; /* of processor time */
};

struct tracee_activity tracee_activity(pid_t tid);

/* The number of the system call in which it sleeps, or -1. */
long tracee_sleeping_call(pid_t tid);

/* In the sets, bit 0 is signal 1. */
struct tracee_status {
    pid_t pid;
    pid_t inner_tid;
    uint64_t pending;
    uint64_t process_pending;
    uint64_t blocked;
    uint64_t ignored;
    uint64_t caught;
};

/* All zero if the thread is gone. */
struct tracee_status tracee_status(pid_t tid);

#endif
