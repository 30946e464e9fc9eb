/* What makes a program see a cluster's devices as EFA cards: a temporary folder for the cluster,
 * and environment variables that preload the library which stands in for the kernel. */
#ifndef CLUSTER_ENVIRONMENT_H
#define CLUSTER_ENVIRONMENT_H

#include "common/error.h"

struct environment {
    char *folder;
    int descriptor;   /* of the folder, or -1 */
    char *own_folder; /* a short path to it, for this process and its forked children */
    char **variables;
};

/* Call environment_close even if this fails. */
bool environment_open(struct environment *environment, unsigned devices, bool is_one_per_rank,
                      GError **error);

/* Removes the folder, and all that is in it. */
void environment_close(struct environment *environment);

/* Whether the command's program is linked statically, so that nothing can be preloaded into it. */
bool environment_misses(const char *command);

#endif
