/* A cluster: emulated devices that are joined by a network, for any program to attach to. One
 * thread runs them all, so that a packet costs no switch between processes.
 *
 * The cluster's folder has a socket for each device, named by its number from 0, and a socket named
 * "control" for the commands of 'srdlab control'. */
#ifndef CLUSTER_CLUSTER_H
#define CLUSTER_CLUSTER_H

#include "capture/write.h"
#include "common/json.h"
#include "device/efa/card.h"
#include "network/model/fabric.h"

struct cluster_config {
    const char *folder; /* is created if it does not exist */
    unsigned devices;
    unsigned paths; /* with a topology, the switches of its top tier */
    uint64_t mtu;
    uint64_t seed;
    uint64_t extensions;
    struct srdlab_timers timers;
    /* The network is the kernel's netem, and not the model. This process then leaves its network
     * namespace for good. */
    bool is_on_netem;
    /* Each of the rest may be NULL. */
    const struct efa_options *efa; /* makes each device an EFA card too */
    const struct topology *topology;
    const struct port_settings *ports; /* with which those of the topology start */
    const struct netem *netem;
    const struct trace *trace;
    char *const *faults;
    struct capture_writer *capture;
};

/* Returns why the devices would refuse the timers, or NULL if they accept them. */
const char *cluster_timer_problem(const struct cluster_config *options);

struct cluster *cluster_open(const struct cluster_config *options, GError **error);
void cluster_close(struct cluster *cluster);

/* The devices' counters, the network's, and how often each fault fired. See docs/exec.md. */
json_t *cluster_counters_json(struct cluster *cluster);
json_t *device_counters_json(const struct srd_counters *counters);

/* Returns the address by which the other devices reach that one. */
struct srdlab_address cluster_address(const struct cluster *cluster, unsigned device);

/* Serves clients and commands until the descriptor `until` is readable. */
void cluster_run(struct cluster *cluster, int until);

#endif
