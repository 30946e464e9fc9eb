#include "router.h"

#include "cable.h"
#include "netns.h"
#include "queues.h"
#include "tool.h"

#include <string.h>
#include <unistd.h>

#define MAC "02:00:00:00:00:01"
#define FIVE_TUPLE "0x37"

enum {
    /* Routing tables; the first two have one for each host. */
    TO_UPLINK = 1000,
    TO_PATHS = 2000,
    TO_EXTRA = 3000, /* one for each direction */
};

struct router {
    int netns;
    bool has_extra_hop;
    unsigned hosts;
    unsigned paths;
    int host_netns[MEDIUM_MAX_HOSTS];
    struct medium *taps[MEDIUM_MAX_HOSTS];
    struct layout routed; /* what the routes are for */
};

/* ip(8) takes the rules and routes of one IP version at a time. */
struct batch {
    GString *links;
    GString *rules;
};

static struct batch batch_new(void)
{
    return (struct batch){g_string_new(NULL), g_string_new(NULL)};
}

static bool batch_run(struct batch batch, GError **error)
{
    g_autoptr(GString) links = g_string_append(batch.links, batch.rules->str);
    g_autoptr(GString) rules = batch.rules;

    return tool_run("ip", NULL, links->str, error) &&
           (!netns_has_ipv6() || tool_run("ip", "-6", rules->str, error));
}

static void add_pair(struct batch batch, const char *near, const char *far)
{
    g_string_append_printf(batch.links,
                           "link add %s address " MAC " mtu %d arp off multicast off up type veth "
                           "peer address " MAC " mtu %d name %s\n",
                           near, ROUTER_MTU, ROUTER_MTU, far);
}

/* `table` is the routing table for packets that leave the hop, or 0 for the main table. */
static void add_hop(struct batch batch, char letter, unsigned index, unsigned table)
{
    g_autofree char *near = g_strdup_printf("%c%u", letter, index);
    g_autofree char *far = g_ascii_strup(near, -1);

    add_pair(batch, near, far);
    g_string_append_printf(batch.links, "link set %s arp off multicast off up\n", far);
    if (table)
        g_string_append_printf(batch.rules, "rule add iif %s table %u\n", far, table);
}

static bool become_a_router(GError **error)
{
    static const char *const settings[][2] = {
        {"ipv4/ip_forward", "1"},
        {"ipv4/fib_multipath_hash_policy", "1"}, /* by the 5-tuple */
        {"ipv4/conf/all/rp_filter", "0"},
        {"ipv4/conf/default/rp_filter", "0"},
        {"ipv6/conf/all/forwarding", "1"},
        {"ipv6/fib_multipath_hash_policy", "1"},
        {"ipv6/conf/default/disable_ipv6", "0"},
        {"ipv6/conf/default/addr_gen_mode", "1"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        if (!netns_set(settings[i][0], settings[i][1], error))
            return false;
    }
    /* That policy takes the hash that a connected socket gave its packet, which veth keeps, and
     * which TCP changes at a timeout. A real router sees only the headers, as this one does since
     * Linux 5.14. */
    for (const char *const *ip = (const char *const[]){"ipv4", "ipv6", NULL}; *ip; ip++) {
        g_autofree char *fields = g_strconcat(*ip, "/fib_multipath_hash_fields", NULL);
        g_autofree char *policy = g_strconcat(*ip, "/fib_multipath_hash_policy", NULL);

        if (netns_set(fields, FIVE_TUPLE, NULL))
            netns_set(policy, "3", NULL);
    }
    return true;
}

struct router *router_open(bool has_extra_hop, GError **error)
{
    int netns = netns_create(error);

    if (netns < 0)
        return NULL;
    struct router *router = g_new0(struct router, 1);
    struct batch batch = batch_new();

    router->netns = netns;
    router->has_extra_hop = has_extra_hop;
    for (unsigned direction = 0; has_extra_hop && direction < 2; direction++) {
        add_hop(batch, 'x', direction, 0);
        g_string_append_printf(batch.rules, "route add default dev x%u table %u\n", direction,
                               TO_EXTRA + direction);
    }
    bool is_router = become_a_router(error);

    if (batch_run(batch, is_router ? error : NULL) && is_router)
        return router;
    router_close(router);
    return NULL;
}

void router_close(struct router *router)
{
    for (unsigned i = 0; i < router->hosts; i++) {
        if (router->taps[i])
            router->taps[i]->close(router->taps[i]);
        close(router->host_netns[i]);
    }
    close(router->netns);
    g_free(router);
}

/* Runs in the host's namespace. Segmentation offload is limited to one segment, so that netem and
 * the tap see packets as they would be on a wire. */
static bool set_up_host(unsigned host, GError **error)
{
    struct srdlab_address v4 = address_of_host(host, false);
    struct srdlab_address v6 = address_of_host(host, true);
    g_autoptr(GString) commands =
        g_string_new("link set lo up\nlink set eth0 arp off multicast off gso_max_segs 1 up\n");

    g_string_append_printf(commands, "address add %s dev eth0\nroute add default dev eth0\n",
                           address_show_ip(&v4).text);
    if (netns_has_ipv6())
        g_string_append_printf(commands, "address add %s dev eth0 nodad\nroute add ::/0 dev eth0\n",
                               address_show_ip(&v6).text);
    return netns_set("ipv6/conf/eth0/addr_gen_mode", "1", error) &&
           netns_set("ipv6/conf/eth0/disable_ipv6", "0", error) &&
           tool_run("ip", NULL, commands->str, error);
}

static bool add_host(struct router *router, GError **error)
{
    unsigned host = router->hosts;
    int netns = netns_create(error);

    if (netns < 0)
        return false;
    g_autofree char *name = g_strdup_printf("h%u", host);
    g_autofree char *far = g_strdup_printf("eth0 netns /proc/%d/fd/%d", getpid(), netns);
    struct batch batch = batch_new();

    router->host_netns[router->hosts++] = netns;
    router_leave(router);
    add_pair(batch, name, far);
    add_hop(batch, 'u', host, TO_PATHS + host);
    g_string_append_printf(batch.rules, "rule add iif %s table %u\n", name, TO_UPLINK + host);
    bool is_up = batch_run(batch, error) && netns_enter(netns, error) && set_up_host(host, error);

    router_leave(router);
    if (is_up)
        router->taps[host] =
            cable_open(&(struct cable_options){name, host, true, {2, [5] = 1}, 0, true}, error);
    return router->taps[host] != NULL;
}

bool router_enter(struct router *router, unsigned host, GError **error)
{
    while (router->hosts <= host) {
        if (!add_host(router, error))
            return false;
    }
    return (router->taps[host] || fail(error, "the host's link could not be set up")) &&
           netns_enter(router->host_netns[host], error);
}

void router_leave(const struct router *router)
{
    netns_enter(router->netns, NULL);
}

static void add_routes(GString *routes, const struct layout *layout, unsigned from)
{
    bool is_ipv4 = address_is_ipv4(&layout->addresses[0]);

    g_string_append_printf(
        routes, "route replace %s dev h%u\nroute replace default dev u%u table %u\n",
        address_show_ip(&layout->addresses[from]).text, from, from, TO_UPLINK + from);
    for (unsigned to = 0; to < layout->hosts; to++) {
        if (to == from)
            continue;
        g_string_append_printf(routes, "route replace %s table %u",
                               address_show_ip(&layout->addresses[to]).text, TO_PATHS + from);
        /* IPv6 has no ECMP without gateways; with ARP off, any will do. */
        for (unsigned path = 0; path < layout->paths; path++)
            g_string_append_printf(routes, " nexthop %sdev %c%u", is_ipv4 ? "" : "via fe80::1 ",
                                   from < to ? 'f' : 'r', path);
        g_string_append_c(routes, '\n');
    }
}

static bool set_routes(struct router *router, const struct layout *layout, GError **error)
{
    const struct layout *routed = &router->routed;
    g_autoptr(GString) routes = g_string_new(NULL);
    struct batch batch = batch_new();

    for (; layout->has_network && router->paths < layout->paths; router->paths++) {
        add_hop(batch, 'f', router->paths, router->has_extra_hop ? TO_EXTRA : 0);
        add_hop(batch, 'r', router->paths, router->has_extra_hop ? TO_EXTRA + 1 : 0);
    }
    for (unsigned host = 0; layout->has_network && host < layout->hosts; host++)
        add_routes(routes, layout, host);
    if (!layout->has_network)
        g_string_append_printf(routes, "route replace blackhole default table %d\n", TO_UPLINK);
    bool is_same = routed->hosts == layout->hosts && routed->paths == layout->paths &&
                   routed->has_network == layout->has_network &&
                   address_equal(&routed->addresses[0], &layout->addresses[0]);

    router->routed = (struct layout){0};
    if (!batch_run(batch, error) ||
        (!is_same &&
         !tool_run("ip", address_is_ipv4(&layout->addresses[0]) ? "-4" : "-6", routes->str, error)))
        return false;
    router->routed = *layout;
    return true;
}

bool router_lay_out(struct router *router, const struct layout *layout, GError **error)
{
    if (layout->mtu > ROUTER_MTU)
        return fail_as(error, ERROR_UNSUPPORTED, "the netem fabric's MTU is %d", ROUTER_MTU);
    if (!address_is_ipv4(&layout->addresses[0]) && !netns_has_ipv6())
        return fail_as(error, ERROR_UNSUPPORTED, "this kernel has no IPv6");
    for (unsigned i = 0; i < router->hosts && router->taps[i]; i++) {
        router->taps[i]->layout = *layout;
        memcpy(router->taps[i]->as_peer, layout->addresses, sizeof layout->addresses);
        memcpy(router->taps[i]->own, layout->addresses, sizeof layout->addresses);
    }
    return set_routes(router, layout, error);
}

struct medium *router_tap(const struct router *router, unsigned host)
{
    return router->taps[host];
}

uint64_t router_socket_drops(const struct router *router)
{
    uint64_t drops = 0;

    for (unsigned i = 0; i < router->hosts && netns_enter(router->host_netns[i], NULL); i++)
        drops += medium_socket_drops("/proc/thread-self/net/snmp");
    router_leave(router);
    return drops;
}
