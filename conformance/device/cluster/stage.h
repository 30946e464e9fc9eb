/* What a program needs in order to take a rack's devices for EFA cards: a folder with a little
 * sysfs, and an environment with the verbs library. */
#ifndef CLUSTER_STAGE_H
#define CLUSTER_STAGE_H

#include "common/error.h"

struct stage {
    char *folder; /* for the rack too */
    char **environment;
    GPtrArray *made; /* paths, in order */
};

/* Close it even if this fails. */
bool stage_open(struct stage *stage, unsigned devices, bool is_one_per_rank, GError **error);
void stage_close(struct stage *stage);

#endif
