#include "steering.h"

#include "core/message.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <signal.h>
#include <srd/udp.h>
#include <stdio.h>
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
    LAST_PORT = 65534,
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

/* The tunnel's own datagrams are UDP to the same peers, so the rules leave its port out. */
static int add_rules(const struct steering *steering, uint8_t family)
{
    uint16_t port = steering->options->port;
    const struct rule rules[] = {
        {family, IP_TCP, 0, 0, table_of(steering, IP_TCP)},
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

/* The filter */

static int read_filter(const char *interface)
{
    char path[sizeof "/proc/sys/net/ipv4/conf//rp_filter" + IF_NAMESIZE];
    char digit = '0';

    (void)snprintf(path, sizeof path, "/proc/sys/net/ipv4/conf/%s/rp_filter", interface);
    int file = open(path, O_RDONLY | O_CLOEXEC);

    if (file >= 0 && read(file, &digit, 1) != 1)
        digit = '0';
    close(file);
    return digit - '0';
}

/* A strict filter drops a peer's plain packets while the route to that peer leads into the tunnel.
 * The larger of the two settings counts. */
static void loosen_filter(const struct steering *steering)
{
    const struct options *options = steering->options;
    char name[IF_NAMESIZE] = "";
    uint8_t own = (uint8_t)read_filter(if_indextoname(options->interface_index, name) ? name : "");
    int all = read_filter("all");

    if ((own > all ? own : all) == FILTER_STRICT && write(steering->to_cleaner, &own, 1) == 1 &&
        netlink_set_rp_filter(steering->netlink, options->interface_index, FILTER_LOOSE) == 0)
        warnx("%s's rp_filter is loose instead of strict while the tunnel runs", name);
}

/* The child */

/* It has no business with signals for the whole group, which are how its parent comes to end. */
static _Noreturn void clean_up_after_parent(const struct steering *steering, int from_parent)
{
    sigset_t all;
    uint8_t filter;
    bool was_strict = false;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    setpgid(0, 0);
    prctl(PR_SET_NAME, "srd-cleaner");
    while (read(from_parent, &filter, 1) == 1)
        was_strict = true;
    delete_rules(steering);
    if (was_strict)
        netlink_set_rp_filter(steering->netlink, steering->options->interface_index, filter);
    _exit(EXIT_SUCCESS);
}

void steering_open(struct steering *steering, const struct options *options)
{
    int ends[2];

    *steering = (struct steering){options, .netlink = netlink_open()};
    if (!steering->netlink || pipe2(ends, O_CLOEXEC) != 0 || (steering->cleaner = fork()) < 0)
        err(EXIT_FAILURE, "cannot start");
    close(ends[steering->cleaner == 0]);
    if (steering->cleaner == 0)
        clean_up_after_parent(steering, ends[0]);
    steering->to_cleaner = ends[1];
}

/* The loose filter drops all that comes from a device without an address. */
void steering_start(struct steering *steering, unsigned tun_index, uint32_t mtu)
{
    int error = netlink_set_up(steering->netlink, tun_index, mtu);

    steering->tun_index = tun_index;
    if (!error)
        error = netlink_set_rp_filter(steering->netlink, tun_index, FILTER_LOOSE);
    if (!error)
        error = netlink_add_ipv4_address(steering->netlink, tun_index, DUMMY_ADDRESS);
    if (error)
        errx(EXIT_FAILURE, "cannot set the TUN device up: %s", strerror(error));
    delete_rules(steering);
    for (size_t i = 0; i < sizeof families; i++) {
        error = add_rules(steering, families[i]);
        if (error && (families[i] == AF_INET || (error != EAFNOSUPPORT && error != EOPNOTSUPP)))
            errx(EXIT_FAILURE, "cannot add a routing rule: %s", strerror(error));
    }
    loosen_filter(steering);
}

void steering_refresh(struct steering *steering)
{
    for (size_t i = 0; i < sizeof families; i++)
        (void)add_rules(steering, families[i]);
    (void)netlink_set_rp_filter(steering->netlink, steering->tun_index, FILTER_LOOSE);
    loosen_filter(steering);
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

    set_route(steering, route, is_up);
    route.table = table_of(steering, IP_UDP);
    route.mtu = plain.mtu;
    set_route(steering, route, is_up && takes_udp);
    if (is_up && !srd_address_is_ipv4(peer))
        make_sockets_look_again(steering, route);
}

void steering_close(struct steering *steering)
{
    close(steering->to_cleaner);
    waitpid(steering->cleaner, NULL, 0);
    mnl_socket_close(steering->netlink);
}
