/* Starts child processes, waits for them and describes how they ended. A "status" is the value
 * that waitpid(2) gives, which is 0 for success. */
#ifndef COMMON_PROCESS_H
#define COMMON_PROCESS_H

#include "error.h"

/* Only `words` is required. By default the program reads /dev/null, shares our standard output and
 * error, and inherits no other descriptor. */
struct process_command {
    char **words;
    char **environment;
    const char *folder;
    GSpawnFlags flags;
    int death_signal;             /* sent to the child when this process ends */
    GSpawnChildSetupFunc prepare; /* called in the child with `context`, before the program runs */
    void *context;
    /* The next three are for process_start only. */
    const int *streams;      /* three descriptors, to be its standard input, output and error */
    const int *descriptor_3; /* a descriptor that it gets as number 3 */
    int *pipes[2];           /* where to store pipes from its standard output and error */
};

/* The caller must wait for the child. */
bool process_start(const struct process_command *command, GPid *pid, GError **error);

/* Runs a program to its end, and collects what it printed. `errors` may be NULL. */
bool process_capture(const struct process_command *command, char **output, char **errors,
                     int *status, GError **error);

/* Calls `function` in a forked child, which passes the result to _exit(2). Returns the child's id,
 * or -1 with errno set. `death_signal` may be 0. */
GPid process_fork(int (*function)(void *context), void *context, int death_signal);

/* Reaps the child and returns its status, or -1 if there is no such child. */
int process_wait(GPid pid);

/* Does not reap the child, so its id cannot pass to another process before process_wait. */
bool process_has_ended(GPid pid);

/* Returns what a shell would report: the exit code, or 128 plus the number of the signal. */
int process_exit_code(int status);

/* Returns, for example, "exited with status 3" or "was killed by signal 9 (Killed)". */
char *process_describe_status(int status);

/* Closes those of the descriptors that are not -1. */
void process_close_all(const int *fds, size_t count);

enum {
    PROCESS_CANNOT_RUN = 126, /* the exit codes of a shell whose command did not start */
    PROCESS_NOT_FOUND = 127,
};

#endif
