/* Emulated devices on the live fabric, for any program to attach to.
 *
 * Its folder has a socket for each device, named by its number from 0, and one named "control" for
 * the orders below. */
#ifndef CLUSTER_CLUSTER_H
#define CLUSTER_CLUSTER_H

#include "common/json.h"
#include "launch.h"
#include "network/model/fabric.h"

struct cluster_config {
    const char *folder; /* is made if need be */
    unsigned devices;
    unsigned paths;
    uint64_t mtu;
    uint64_t seed;
    struct srdlab_timers timers;
    const struct netem *netem; /* these four may be NULL */
    const struct trace *trace;
    char *const *faults;
    const char *pcap;
};

struct cluster *cluster_open(const struct cluster_config *options, GError **error);

/* False if the capture is not whole. */
bool cluster_close(struct cluster *cluster, GError **error);

/* Its WRs count from now. */
bool cluster_add_fault(struct cluster *cluster, const char *text, GError **error);

/* The devices' counters, the network's, and how often each fault fired. See docs/exec.md. */
json_t *cluster_counters_json(struct cluster *cluster);
json_t *device_counters_json(const struct srd_counters *counters);

/* By which the others reach it. */
struct srdlab_address cluster_address(const struct cluster *cluster, unsigned device);

/* Forwards packets and takes orders until that descriptor is readable. */
void cluster_run(struct cluster *cluster, int until);

/* Gives a running rack one of the orders of 'srdlab control'. Gives its answer, or NULL. */
char *cluster_send_command(const char *folder, char *const *words, GError **error);

#endif
