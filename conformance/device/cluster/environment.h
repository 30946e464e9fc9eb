/* What makes a program see a cluster's devices as EFA devices: a temporary folder with a minimal
 * sysfs, and environment variables that preload the verbs library. */
#ifndef CLUSTER_ENVIRONMENT_H
#define CLUSTER_ENVIRONMENT_H

#include "common/error.h"

struct environment {
    char *folder; /* also holds the cluster's sockets */
    char **variables;
    GPtrArray *created; /* paths, in the order of their creation */
};

/* Call environment_close even if this fails. */
bool environment_open(struct environment *environment, unsigned devices, bool is_one_per_rank,
                      GError **error);
void environment_close(struct environment *environment);

#endif
