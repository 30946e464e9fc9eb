/* A cluster: emulated devices that are joined by the live fabric, for any program to attach to.
 *
 * The cluster's folder has a socket for each device, named by its number from 0, and a socket named
 * "control" for the commands of 'srdlab control'. */
#ifndef CLUSTER_CLUSTER_H
#define CLUSTER_CLUSTER_H

#include "common/json.h"
#include "launch.h"
#include "network/model/fabric.h"

struct cluster_config {
    const char *folder; /* is created if it does not exist */
    unsigned devices;
    unsigned paths;
    uint64_t mtu;
    uint64_t seed;
    uint64_t extensions;
    struct srdlab_timers timers;
    const struct netem *netem; /* these four may be NULL */
    const struct trace *trace;
    char *const *faults;
    const char *pcap;
};

struct cluster *cluster_open(const struct cluster_config *options, GError **error);

/* Stops the devices. Returns false if the capture could not be written in full. */
bool cluster_close(struct cluster *cluster, GError **error);

/* Adds a fault rule, which counts only the WRs that are posted after this call. */
bool cluster_add_fault(struct cluster *cluster, const char *text, GError **error);

/* The devices' counters, the network's, and how often each fault fired. See docs/exec.md. */
json_t *cluster_counters_json(struct cluster *cluster);
json_t *device_counters_json(const struct srd_counters *counters);

/* Returns the address by which the other devices reach that one. */
struct srdlab_address cluster_address(const struct cluster *cluster, unsigned device);

/* Forwards packets and serves commands until the descriptor `until` is readable. */
void cluster_run(struct cluster *cluster, int until);

/* Sends a command of 'srdlab control' to a running cluster. Returns its answer, or NULL. */
char *cluster_send_command(const char *folder, char *const *words, GError **error);

#endif
