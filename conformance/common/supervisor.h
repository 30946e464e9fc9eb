/* Runs a shell command so that nothing of it outlives us.
 *
 * A small keeper process stands between. It adopts the command's orphans, and ends them all when
 * its line to us closes, which happens however we end: on kill -9 too. */
#ifndef COMMON_SUPERVISOR_H
#define COMMON_SUPERVISOR_H

#include "error.h"

#include <sys/types.h>

struct supervised {
    pid_t supervisor;
    int line;
    int input; /* the command's standard streams */
    int output;
    int errors;
};

bool supervisor_start(const char *command, struct supervised *kept, GError **error);

/* The command's status as waitpid(2) gives it, or false if it is still running after that long. */
bool supervisor_status(const struct supervised *kept, int milliseconds, int *status);

/* Closes its input, gives it a moment to exit, and returns once all its processes are gone. */
void supervisor_stop(struct supervised *kept);

/* "exited with status 3", "was killed by signal 11 (Segmentation fault)" */
char *supervisor_describe_status(int status);

#endif
