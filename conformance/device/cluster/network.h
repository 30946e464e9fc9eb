/* The network of a cluster, which is the model or the kernel's netem. It has the devices' engines,
 * since it carries their packets and runs their timers. */
#ifndef CLUSTER_NETWORK_H
#define CLUSTER_NETWORK_H

#include "cluster.h"
#include "network/real/medium.h"

struct network_hooks {
    void *context;
    void (*before_input)(void *context, unsigned host);
    /* Tells of each packet that a device sends. */
    void (*on_packet)(void *context, const struct timed_datagram *packet);
};

/* An operation that returns false or NULL has set the error. */
struct cluster_network {
    struct srdlab_address addresses[MEDIUM_MAX_HOSTS];
    int descriptor; /* readable when `run` has work; or -1 */

    struct srd_device *(*start_engine)(struct cluster_network *network, unsigned host,
                                       const struct srd_config *config, GError **error);
    void (*stop_engine)(struct cluster_network *network, unsigned host);

    /* Sends the packets that the host's engine has ready. */
    void (*send)(struct cluster_network *network, unsigned host);
    /* Does some of the work that is due by then. */
    void (*run)(struct cluster_network *network, uint64_t now);
    /* When `run` has work again, or NEVER. */
    uint64_t (*next)(struct cluster_network *network);

    bool (*set_netem)(struct cluster_network *network, struct fabric_location location,
                      const struct netem *netem, GError **error);
    bool (*set_cut)(struct cluster_network *network, unsigned host, bool is_cut, GError **error);
    /* Only with a topology. */
    void (*change_ports)(struct cluster_network *network, const struct port_change *change);
    /* Ends every impairment but the cuts. */
    bool (*heal)(struct cluster_network *network, GError **error);

    const struct fabric_counts *(*counts)(struct cluster_network *network);
    void (*close)(struct cluster_network *network);
};

struct cluster_network *model_network_open(const struct cluster_config *options,
                                           const struct network_hooks *hooks, uint64_t now);
struct cluster_network *kernel_network_open(const struct cluster_config *options,
                                            const struct network_hooks *hooks, GError **error);

#endif
