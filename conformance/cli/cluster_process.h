/* Runs a cluster in a process of its own, which neither the terminal's signals reach, nor a stop of
 * its parent. If that process hangs, its parent can still end. */
#ifndef CLI_CLUSTER_PROCESS_H
#define CLI_CLUSTER_PROCESS_H

#include "cluster_options.h"

struct cluster_process {
    GPid pid;
    int socket;
};

/* Returns when the devices are ready. */
bool cluster_process_start(struct cluster_process *process, struct cluster_options *request,
                           GError **error);

/* Ends the process, which ends the capture. Returns the cluster's counters, or NULL. */
json_t *cluster_process_stop(struct cluster_process *process, GError **error);

#endif
