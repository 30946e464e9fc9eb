#include "steering.h"

#include "core/message.h"
#include "interface.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <poll.h>
#include <signal.h>
#include <srd/udp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define FIRST_TABLE UINT32_C(7380000)
#define DUMMY_ADDRESS UINT32_C(0xC0000008) /* 192.0.0.8, of RFC 7600 */

enum {
    FILTER_STRICT = 1,
    FILTER_LOOSE = 2,
    FILTER_UNCHANGED = UINT8_MAX,
    LAST_PORT = 65534,
    LONGEST_SILENCE_MS = 2 * STEERING_REFRESH_MS,
};

static const uint8_t families[] = {AF_INET, AF_INET6};

static uint32_t table_of(const struct steering *steering, uint8_t protocol)
{
    return FIRST_TABLE + 2 * steering->options->interface_index + (protocol == IP_UDP);
}

static void delete_rules(const struct steering *steering)
{
    for (size_t i = 0; i < sizeof families; i++) {
        while (netlink_delete_rule(steering->netlink, families[i], table_of(steering, IP_TCP)) == 0)
            continue;
        while (netlink_delete_rule(steering->netlink, families[i], table_of(steering, IP_UDP)) == 0)
            continue;
    }
}

/* The tunnel's own datagrams are UDP to the same peers, so the rules leave its port out.
 *
 * A firewall's check of the reverse path looks for a route without ports. A range of ports hides
 * the rule from it, so that it expects packets on the interface, where --redirect puts them. */
static int add_rules(const struct steering *steering, uint8_t family)
{
    uint16_t port = steering->options->port;
    bool redirects = steering->options->redirects;
    const struct rule rules[] = {
        {family, IP_TCP, redirects ? 1 : 0, redirects ? LAST_PORT : 0, table_of(steering, IP_TCP)},
        {family, IP_UDP, 1, port - 1, table_of(steering, IP_UDP)},
        {family, IP_UDP, port + 1, LAST_PORT, table_of(steering, IP_UDP)},
    };
    size_t count = steering->options->mode & MODE_UDP ? sizeof rules / sizeof *rules : 1;

    for (size_t i = 0; i < count; i++) {
        int error = netlink_add_rule(steering->netlink, &rules[i]);

        if (error && error != EEXIST)
            return error;
    }
    return 0;
}

static void tell_cleaner(const struct steering *steering)
{
    (void)!write(steering->to_cleaner, &steering->old_filter, 1);
}

/* A strict filter drops a peer's plain packets while the route to that peer leads into the tunnel.
 * The larger of the two settings counts. */
static void loosen_filter(struct steering *steering)
{
    unsigned index = steering->options->interface_index;
    char name[IF_NAMESIZE];

    if (!if_indextoname(index, name))
        return;
    uint8_t own = interface_setting("ipv4", name, "rp_filter");
    uint8_t all = interface_setting("ipv4", "all", "rp_filter");

    if ((own > all ? own : all) != FILTER_STRICT)
        return;
    steering->old_filter = own;
    tell_cleaner(steering);
    if (netlink_set_rp_filter(steering->netlink, index, FILTER_LOOSE) == 0)
        warnx("%s's rp_filter is loose instead of strict while the tunnel runs", name);
}

static void restore_host(const struct steering *steering)
{
    delete_rules(steering);
    if (steering->old_filter != FILTER_UNCHANGED)
        netlink_set_rp_filter(steering->netlink, steering->options->interface_index,
                              steering->old_filter);
}

/* The child has no business with signals for the whole group, which are how its parent comes to
 * end. */
static _Noreturn void clean_up_after_parent(struct steering *steering, int from_parent)
{
    struct pollfd parent = {from_parent, .events = POLLIN};
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    setpgid(0, 0);
    prctl(PR_SET_NAME, "srd-cleaner");
    do {
        if (poll(&parent, 1, LONGEST_SILENCE_MS) == 0)
            delete_rules(steering);
    } while (read(from_parent, &steering->old_filter, 1) == 1);
    restore_host(steering);
    _exit(EXIT_SUCCESS);
}

/* Each process opens its own netlink socket, so that neither reads the other's replies. */
void steering_open(struct steering *steering, const struct options *options)
{
    int ends[2];

    *steering = (struct steering){options, .old_filter = FILTER_UNCHANGED};
    if (pipe2(ends, O_CLOEXEC) != 0 || fcntl(ends[1], F_SETFL, O_NONBLOCK) != 0)
        err(EXIT_FAILURE, "cannot open a pipe");
    steering->cleaner = fork();
    if (steering->cleaner < 0)
        err(EXIT_FAILURE, "cannot start srd-cleaner");
    steering->netlink = netlink_open();
    if (!steering->netlink)
        err(EXIT_FAILURE, "cannot open a netlink socket");
    if (steering->cleaner == 0) {
        close(ends[1]);
        clean_up_after_parent(steering, ends[0]);
    }
    close(ends[0]);
    steering->to_cleaner = ends[1];
}

/* The loose filter drops all that comes from a device without an address. */
static int set_tun_up(const struct steering *steering, uint32_t mtu)
{
    int error = netlink_set_up(steering->netlink, steering->tun_index, mtu);

    if (!error)
        error = netlink_set_rp_filter(steering->netlink, steering->tun_index, FILTER_LOOSE);
    if (!error)
        error = netlink_add_ipv4_address(steering->netlink, steering->tun_index, DUMMY_ADDRESS);
    return error;
}

void steering_start(struct steering *steering, unsigned tun_index, uint32_t mtu)
{
    const struct options *options = steering->options;

    steering->tun_index = tun_index;
    int error = set_tun_up(steering, mtu);

    if (error)
        errx(EXIT_FAILURE, "cannot set the TUN device up: %s", strerror(error));
    if (options->redirects)
        error = netlink_redirect_ingress(steering->netlink, tun_index, options->interface_index);
    if (error)
        errx(EXIT_FAILURE, "--redirect needs the kernel's sch_ingress, cls_u32 and act_mirred: %s",
             strerror(error));
    delete_rules(steering);
    for (size_t i = 0; i < sizeof families; i++) {
        error = add_rules(steering, families[i]);
        if (error && (families[i] == AF_INET || (error != EAFNOSUPPORT && error != EOPNOTSUPP)))
            errx(EXIT_FAILURE, "cannot add a routing rule: %s", strerror(error));
    }
    loosen_filter(steering);
}

static bool is_tun_intact(const struct steering *steering, uint32_t mtu)
{
    struct interface tun;
    char name[IF_NAMESIZE];

    return interface_is_up(steering->tun_index) && interface_read(steering->tun_index, &tun) == 0 &&
           tun.mtu == mtu && tun.count > 0 && if_indextoname(steering->tun_index, name) &&
           interface_setting("ipv4", name, "rp_filter") == FILTER_LOOSE;
}

/* It looks before it sets, since every setting of a link wakes the host's network daemons. The
 * kernel deletes a device's routes when it goes down or loses its last address. */
bool steering_refresh(struct steering *steering, uint32_t mtu)
{
    bool is_disturbed = !is_tun_intact(steering, mtu);

    if (is_disturbed)
        (void)set_tun_up(steering, mtu);
    tell_cleaner(steering);
    for (size_t i = 0; i < sizeof families; i++)
        (void)add_rules(steering, families[i]);
    loosen_filter(steering);
    return is_disturbed;
}

static void set_route(const struct steering *steering, struct route route, bool is_wanted)
{
    int error = is_wanted ? netlink_replace_route(steering->netlink, &route)
                          : netlink_delete_route(steering->netlink, &route);

    if (error && is_wanted)
        warnx("cannot add the route to %s, so its traffic stays plain: %s",
              address_text(&route.destination).text, strerror(error));
}

/* An IPv6 socket keeps its route until the table changes from which it came. */
static void make_sockets_look_again(const struct steering *steering, struct route route)
{
    route.table = RT_TABLE_MAIN;
    route.metric = UINT32_MAX;
    if (netlink_replace_route(steering->netlink, &route) == 0)
        (void)netlink_delete_route(steering->netlink, &route);
}

/* The route keeps the source address that the host would have chosen without it. */
void steering_set(struct steering *steering, const struct srd_address *peer, uint32_t mtu,
                  bool takes_udp)
{
    struct srd_config plain = {0};
    bool is_up = mtu > 0 && srd_udp_config_toward(&plain, peer) == 0;
    struct route route = {table_of(steering, IP_TCP), steering->tun_index, *peer, plain.address,
                          .mtu = mtu};

    /* With the lock, IPv4 fragments the segments that were cut for the old MTU. Without it, it
     * drops them and notes the smaller MTU, which under --redirect it does on the real route. */
    route.is_mtu_locked = srd_address_is_ipv4(peer);
    set_route(steering, route, is_up);
    route.is_mtu_locked = false;
    route.table = table_of(steering, IP_UDP);
    route.mtu = plain.mtu;
    set_route(steering, route, is_up && takes_udp);
    if (is_up && !srd_address_is_ipv4(peer))
        make_sockets_look_again(steering, route);
}

/* The child may have been killed, so this does not rely on it. */
void steering_close(struct steering *steering)
{
    restore_host(steering);
    close(steering->to_cleaner);
    waitpid(steering->cleaner, NULL, 0);
    mnl_socket_close(steering->netlink);
}
