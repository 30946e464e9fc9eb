/* What a program needs in order to take a rack's devices for EFA cards: a folder with a little
 * sysfs, and an environment with the verbs library. */
#ifndef CLUSTER_ENVIRONMENT_H
#define CLUSTER_ENVIRONMENT_H

#include "common/error.h"

struct environment {
    char *folder; /* for the rack too */
    char **variables;
    GPtrArray *created; /* paths, in order */
};

/* Close it even if this fails. */
bool environment_open(struct environment *environment, unsigned devices, bool is_one_per_rank,
                      GError **error);
void environment_close(struct environment *environment);

#endif
