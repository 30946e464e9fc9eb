#include "topology.h"

#include "common/prng.h"

/* The ports of link n are 2n + UP and 2n + DOWN. */
enum {
    UP,
    DOWN,
    PORTS_OF_A_LINK,
};

const char *const tier_names[TIERS] = {"host", "leaf", "spine", "core"};

static void spread_hosts(struct topology *topology)
{
    unsigned hosts = topology->nodes[TIER_HOST];

    for (unsigned i = 0; i < hosts; i++)
        topology->leaf_of[i] = (uint16_t)(i * topology->nodes[TIER_LEAF] / hosts);
}

struct topology topology_leaf_spine(unsigned leaves, unsigned spines, unsigned hosts)
{
    struct topology topology = {
        .nodes = {hosts, leaves, spines, 0},
        .uplinks = {1, spines, 0, 0},
        .pod_leaves = leaves,
        .leaf_hosts = TOPOLOGY_MAX_HOSTS,
    };

    spread_hosts(&topology);
    return topology;
}

struct topology topology_fat_tree(unsigned k, unsigned hosts)
{
    unsigned half = k / 2;
    struct topology topology = {
        .nodes = {hosts, k * half, k * half, half * half},
        .uplinks = {1, half, half, 0},
        .pod_leaves = half,
        .leaf_hosts = half,
    };

    spread_hosts(&topology);
    return topology;
}

enum tier topology_top(const struct topology *topology)
{
    return topology->nodes[TIER_CORE] > 0 ? TIER_CORE : TIER_SPINE;
}

static unsigned links_above(const struct topology *topology, enum tier tier)
{
    return topology->nodes[tier] * topology->uplinks[tier];
}

/* Links are numbered by their lower end: by its tier, its index, and then its uplink. */
static unsigned port_number(const struct topology *topology, struct topology_node lower,
                            unsigned uplink, unsigned direction)
{
    unsigned link = lower.index * topology->uplinks[lower.tier] + uplink;

    for (enum tier tier = TIER_HOST; tier < lower.tier; tier++)
        link += links_above(topology, tier);
    return link * PORTS_OF_A_LINK + direction;
}

unsigned topology_port_count(const struct topology *topology)
{
    return port_number(topology, (struct topology_node){TIER_CORE, 0}, 0, UP);
}

static unsigned index_above(const struct topology *topology, struct topology_node lower,
                            unsigned uplink)
{
    unsigned pod_spines = topology->uplinks[TIER_LEAF];

    if (lower.tier == TIER_HOST)
        return topology->leaf_of[lower.index];
    if (lower.tier == TIER_LEAF)
        return lower.index / topology->pod_leaves * pod_spines + uplink;
    return lower.index % pod_spines * topology->uplinks[TIER_SPINE] + uplink;
}

struct topology_port topology_port(const struct topology *topology, unsigned number)
{
    unsigned link = number / PORTS_OF_A_LINK;
    enum tier tier = TIER_HOST;

    for (; tier < TIER_SPINE && link >= links_above(topology, tier); tier++)
        link -= links_above(topology, tier);
    struct topology_node lower = {tier, link / topology->uplinks[tier]};
    struct topology_node upper = {tier + 1,
                                  index_above(topology, lower, link % topology->uplinks[tier])};

    if (number % PORTS_OF_A_LINK == UP)
        return (struct topology_port){lower, upper};
    return (struct topology_port){upper, lower};
}

static bool node_matches(struct topology_node node, struct topology_node pattern)
{
    return pattern.tier == TIERS || (node.tier == pattern.tier && node.index == pattern.index);
}

bool topology_port_matches(struct topology_port port, struct topology_port pattern)
{
    return node_matches(port.from, pattern.from) && node_matches(port.to, pattern.to);
}

bool topology_has_port(const struct topology *topology, struct topology_port pattern)
{
    bool climbs = pattern.from.tier < pattern.to.tier;
    struct topology_node lower = climbs ? pattern.from : pattern.to;
    struct topology_node upper = climbs ? pattern.to : pattern.from;

    if (upper.tier == TIERS) /* every node has a link */
        return true;
    for (unsigned i = 0; upper.tier == lower.tier + 1 && i < topology->uplinks[lower.tier]; i++) {
        if (index_above(topology, lower, i) == upper.index)
            return true;
    }
    return false;
}

/* Each switch salts the hash. Otherwise the flows that one tier sends to a switch would all choose
 * alike there too, which is known as polarisation. */
static unsigned route_up(const struct topology *topology, struct topology_node at,
                         uint64_t flow_hash)
{
    uint64_t hash = prng_mix(flow_hash, (uint64_t)at.index * TIERS + at.tier);

    return port_number(topology, at, (unsigned)(hash % topology->uplinks[at.tier]), UP);
}

unsigned topology_route(const struct topology *topology, struct topology_node at, unsigned host,
                        uint64_t flow_hash)
{
    unsigned pod_spines = topology->uplinks[TIER_LEAF];
    unsigned group_cores = topology->uplinks[TIER_SPINE];
    struct topology_node leaf = {TIER_LEAF, topology->leaf_of[host]};
    unsigned pod = leaf.index / topology->pod_leaves;

    if (at.tier == TIER_LEAF && at.index == leaf.index)
        return port_number(topology, (struct topology_node){TIER_HOST, host}, 0, DOWN);
    if (at.tier == TIER_SPINE && at.index / pod_spines == pod)
        return port_number(topology, leaf, at.index % pod_spines, DOWN);
    if (at.tier != TIER_CORE)
        return route_up(topology, at, flow_hash);
    struct topology_node spine = {TIER_SPINE, pod * pod_spines + at.index / group_cores};

    return port_number(topology, spine, at.index % group_cores, DOWN);
}
