#include "topology.h"

#include "common/prng.h"

#include <criterion/criterion.h>
#include <math.h>

enum {
    LONGEST_ROUTE = 6,
    FLOWS_A_PORT = 200,
};

typedef void topology_check_fn(const struct topology *topology);

static void for_each_size(topology_check_fn *check)
{
    for (unsigned k = 2; k <= 10; k += 2) {
        struct topology topology = topology_fat_tree(k, k * k * k / 4);

        check(&topology);
    }
    for (unsigned leaves = 2; leaves <= 5; leaves++) {
        for (unsigned spines = 1; spines <= 7; spines++) {
            struct topology topology = topology_leaf_spine(leaves, spines, 3 * leaves - 1);

            check(&topology);
        }
    }
}

/* Returns the number of links on the route, and adds 1 to the `load` of each of its ports. */
static unsigned walk(const struct topology *topology, unsigned from, unsigned to, uint64_t hash,
                     unsigned *load)
{
    struct topology_node at = {TIER_HOST, from};
    unsigned links = 0;
    bool is_joined = true;

    do {
        unsigned number = topology_route(topology, at, to, hash);
        struct topology_port port = topology_port(topology, number);

        is_joined &= number < topology_port_count(topology) &&
                     topology_port_matches(port, (struct topology_port){at, TOPOLOGY_ANY_NODE});
        if (load)
            load[number]++;
        at = port.to;
    } while (++links <= LONGEST_ROUTE && at.tier != TIER_HOST);
    if (!is_joined || at.tier != TIER_HOST || at.index != to)
        cr_assert_fail("no route from %u to %u", from, to);
    return links;
}

static void check_routes(const struct topology *topology)
{
    unsigned hosts = topology->nodes[TIER_HOST];

    for (unsigned pair = 0; pair < hosts * hosts; pair++) {
        unsigned from = topology->leaf_of[pair / hosts];
        unsigned to = topology->leaf_of[pair % hosts];
        bool shares_a_pod = from / topology->pod_leaves == to / topology->pod_leaves;
        unsigned shortest = shares_a_pod ? 4 : LONGEST_ROUTE;

        for (unsigned flow = 0; flow < 4; flow++) {
            unsigned links = walk(topology, pair / hosts, pair % hosts, prng_mix(pair, flow), NULL);

            if (links != (from == to ? 2 : shortest))
                cr_assert_fail("%u links from leaf %u to leaf %u", links, from, to);
        }
    }
}

Test(topology, joins_every_pair_of_hosts_by_a_shortest_route)
{
    for_each_size(check_routes);
}

/* Between two hosts in different pods, every top switch is to get the same share. Without a salt,
 * only one in k/2 cores would get any. */
static void check_spread(const struct topology *topology)
{
    enum tier top = topology_top(topology);
    g_autofree unsigned *load = g_new0(unsigned, topology_port_count(topology));
    unsigned used = 0;

    for (unsigned flow = 0; flow < FLOWS_A_PORT * topology->nodes[top]; flow++)
        walk(topology, 0, topology->nodes[TIER_HOST] - 1, prng_mix(1, flow), load);
    for (unsigned i = 0; i < topology_port_count(topology); i++) {
        if (topology_port(topology, i).to.tier != top || load[i] == 0)
            continue;
        used++;
        cr_expect_float_eq((double)load[i], FLOWS_A_PORT, 4.5 * sqrt(FLOWS_A_PORT));
    }
    cr_expect_eq(used, topology->nodes[top]);
}

Test(topology, spreads_flows_evenly_over_all_paths)
{
    struct topology largest = topology_fat_tree(TOPOLOGY_MAX_K, TOPOLOGY_MAX_HOSTS);

    for_each_size(check_spread);
    check_spread(&largest);
}

static void check_pairs_of_nodes(struct topology topology)
{
    unsigned joined = 0;

    for (enum tier from = 0; from < TIERS; from++) {
        for (enum tier to = 0; to < TIERS; to++) {
            for (unsigned i = 0; i < topology.nodes[from] * topology.nodes[to]; i++)
                joined += topology_has_port(&topology,
                                            (struct topology_port){{from, i / topology.nodes[to]},
                                                                   {to, i % topology.nodes[to]}});
        }
    }
    cr_expect_eq(joined, topology_port_count(&topology));
    for (unsigned i = 0; i < topology_port_count(&topology); i++)
        cr_expect(topology_has_port(&topology, topology_port(&topology, i)));
}

Test(topology, knows_which_nodes_a_link_joins)
{
    check_pairs_of_nodes(topology_leaf_spine(3, 5, 7));
    check_pairs_of_nodes(topology_fat_tree(6, 54));
}

Test(topology, gives_each_switch_of_a_fat_tree_k_ports)
{
    for (unsigned k = 2; k <= TOPOLOGY_MAX_K; k += 2) {
        struct topology topology = topology_fat_tree(k, k * k * k / 4);
        static unsigned ports[TIERS][TOPOLOGY_MAX_HOSTS];
        unsigned wrong = 0;

        for (unsigned i = 0; i < topology_port_count(&topology); i++) {
            struct topology_node from = topology_port(&topology, i).from;

            ports[from.tier][from.index]++;
        }
        for (enum tier tier = TIER_HOST; tier < TIERS; tier++) {
            for (unsigned i = 0; i < topology.nodes[tier]; i++) {
                wrong += ports[tier][i] != (tier == TIER_HOST ? 1 : k);
                ports[tier][i] = 0;
            }
        }
        cr_expect_eq(wrong, 0, "k=%u", k);
    }
}
