/* The shape of a folded Clos network, and the routes through it. It holds no packets.
 *
 *     cores          0   1         2   3      The n-th spine of every pod joins the n-th group.
 *     spines      0   1     2   3     ...     Within a pod, every spine joins every leaf.
 *     leaves      0   1     2   3     ...
 *                 pod 0     pod 1
 *
 * A leaf-spine network is one pod without cores. A fat tree is that of Al-Fares, Loukissas and
 * Vahdat (SIGCOMM 2008), whose edge and aggregation switches are the leaves and spines here.
 *
 * Each link has two ports, one at each end, which send towards the other end. */
#ifndef MODEL_TOPOLOGY_H
#define MODEL_TOPOLOGY_H

#include "common/units.h"

enum {
    TOPOLOGY_MAX_K = 32,
    TOPOLOGY_MAX_HOSTS = TOPOLOGY_MAX_K * TOPOLOGY_MAX_K * TOPOLOGY_MAX_K / 4,
    TOPOLOGY_MAX_LEAVES = 64, /* these two are for a leaf-spine network */
    TOPOLOGY_MAX_SPINES = 64,
};

enum tier {
    TIER_HOST,
    TIER_LEAF,
    TIER_SPINE,
    TIER_CORE,
    TIERS,
};

/* "host", "leaf" and so on. */
extern const char *const tier_names[TIERS];

/* A host or a switch. Each tier is numbered from 0. */
struct topology_node {
    enum tier tier;
    unsigned index;
};

#define TOPOLOGY_ANY_NODE ((struct topology_node){TIERS, 0})

struct topology_port {
    struct topology_node from;
    struct topology_node to;
};

struct topology {
    unsigned nodes[TIERS];
    unsigned uplinks[TIERS]; /* of each node in that tier */
    unsigned pod_leaves;
    unsigned leaf_hosts;                  /* the most that a leaf has room for */
    uint16_t leaf_of[TOPOLOGY_MAX_HOSTS]; /* by host; the caller may move hosts */
};

/* Both spread the hosts evenly over the leaves, in order. `k` is even, and a fat tree has room for
 * k^3 / 4 hosts. */
struct topology topology_leaf_spine(unsigned leaves, unsigned spines, unsigned hosts);
struct topology topology_fat_tree(unsigned k, unsigned hosts);

/* The spines or the cores. Each switch there lies on one path between the farthest hosts. */
enum tier topology_top(const struct topology *topology);

/* Ports are numbered from 0. */
unsigned topology_port_count(const struct topology *topology);
struct topology_port topology_port(const struct topology *topology, unsigned number);

/* Whether the port is the one that `pattern` describes, in which TOPOLOGY_ANY_NODE may stand. */
bool topology_port_matches(struct topology_port port, struct topology_port pattern);

/* Whether any port matches the pattern. The nodes that it names must exist. */
bool topology_has_port(const struct topology *topology, struct topology_port pattern);

/* Returns the port by which a node forwards a packet for that host. The route climbs only as far as
 * it must, and `flow_hash` chooses among equal-cost uplinks (ECMP). */
unsigned topology_route(const struct topology *topology, struct topology_node at, unsigned host,
                        uint64_t flow_hash);

#endif
