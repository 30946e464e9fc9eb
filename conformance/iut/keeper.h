/* Runs a shell command so that nothing of it outlives us.
 *
 * A small keeper process stands between. It adopts the command's orphans, and ends them all when
 * its line to us closes, which happens however we end: on kill -9 too. */
#ifndef IUT_KEEPER_H
#define IUT_KEEPER_H

#include "base/error.h"

#include <sys/types.h>

struct kept {
    pid_t keeper;
    int line;
    int input; /* the command's standard streams */
    int output;
    int errors;
};

bool keeper_start(const char *command, struct kept *kept, GError **error);

/* The command's status as waitpid(2) gives it, or false if it is still running after that long. */
bool keeper_status(const struct kept *kept, int milliseconds, int *status);

/* Closes its input, gives it a moment to exit, and returns once all its processes are gone. */
void keeper_stop(struct kept *kept);

/* "exited with status 3", "was killed by signal 11 (Segmentation fault)" */
char *keeper_describe_status(int status);

#endif
