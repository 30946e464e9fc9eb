/* What the files of this folder share. */
#ifndef CLUSTER_INTERNAL_H
#define CLUSTER_INTERNAL_H

#include "device/efa/node.h"
#include "device/server/device.h"
#include "network.h"
#include "rule.h"

/* One device of the cluster. Its own clients and EFA's programs share its engine. */
struct member {
    struct cluster *cluster;
    unsigned index;
    char *path;
    int listener;
    struct srd_device *engine; /* NULL once it is dead */
    struct device *device;     /* the same */
    struct efa_card *card;     /* these two are NULL in a cluster without EFA */
    struct efa_node *node;
    struct srd_counters last_counters; /* of a dead one */
    int catches;                       /* the socket on which caught WRs arrive, or -1 */
    /* Each is 0, a time on the cluster's clock, or NEVER. */
    uint64_t cut_until;
    uint64_t down_until;
};

struct fault {
    char *text;
    struct rule rule;
    uint64_t fired;
};

struct cluster {
    struct cluster_config options;
    struct cluster_network *network;
    struct efa_driver *driver; /* or NULL */
    int epoll;
    uint64_t now;          /* the cluster's clock, which leaves out the stalls of its process */
    uint64_t epoch_offset; /* from that to Unix time */
    struct event_queue *events;
    uint64_t packets;
    bool was_used; /* a program has attached to a device */
    struct member members[MEDIUM_MAX_HOSTS];
    struct fault faults[SRD_MAX_TRAPS];
    unsigned fault_count;
    bool is_route_killed[FABRIC_MAX_PATHS];
    int control;
    bool made_folder;
};

/* loop.c */

/* What the loop calls for a readable descriptor. Those from WATCH_DEVICE on are a member's. */
enum watch {
    WATCH_END,
    WATCH_CONTROL,
    WATCH_NETWORK,
    WATCH_UNMAPS,
    WATCH_DEVICE,
    WATCH_NODE,
    WATCH_CATCHES,
    WATCHES,
};

void loop_watch(const struct cluster *cluster, int descriptor, enum watch watch, unsigned member);

/* members.c */

bool member_start(struct cluster *cluster, unsigned index, GError **error);
void member_stop(struct member *member);

/* Serves a request of one of the device's own clients. */
void member_serve(struct member *member);

void member_kill(struct member *member);
const struct srd_counters *member_counters(const struct member *member);

/* faults.c */

/* Adds a fault rule, which counts only the WRs that are posted after this call. */
bool faults_add(struct cluster *cluster, const char *text, GError **error);

void faults_handle_catches(struct member *member);

/* Carries out a rule that is only an action on a path or a device, without waiting for a WR. */
bool faults_act_now(struct cluster *cluster, const char *text, GError **error);

/* A killed route stays dead, unless the place names it. */
bool faults_set_netem(struct cluster *cluster, struct fabric_location place,
                      const struct netem *netem, GError **error);

/* Ends every impairment, and brings every link up. */
bool faults_heal(struct cluster *cluster, GError **error);

/* control.c */

bool control_open(struct cluster *cluster, GError **error);
void control_serve_one(struct cluster *cluster);
void control_close(struct cluster *cluster);

#endif
