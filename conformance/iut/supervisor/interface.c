#include "interface.h"

#include "common/address.h"
#include "common/text.h"

#include <errno.h>
#include <linux/if_link.h>
#include <linux/rtnetlink.h>
#include <linux/veth.h>
#include <net/if.h>
#include <string.h>
#include <unistd.h>

#ifdef HAVE_LIBMNL
#include <libmnl/libmnl.h>

enum {
    LOOPBACK_INDEX = 1,
    MESSAGE_SIZE = 1024,
    IPV4_AT = 12, /* in a mapped address */
    IPV4_PREFIX = 24,
    IPV6_PREFIX = 64,
};

struct netlink {
    struct mnl_socket *socket;
    _Alignas(struct nlmsghdr) char buffer[MESSAGE_SIZE];
    struct nlmsghdr *message;
};

/* Gives the header of that size, which follows netlink's own. */
static void *begin(struct netlink *netlink, uint16_t type, uint16_t flags, size_t size)
{
    memset(netlink->buffer, 0, sizeof netlink->buffer);
    netlink->message = mnl_nlmsg_put_header(netlink->buffer);
    netlink->message->nlmsg_type = type;
    netlink->message->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
    return mnl_nlmsg_put_extra_header(netlink->message, size);
}

static bool commit(struct netlink *netlink)
{
    if (mnl_socket_sendto(netlink->socket, netlink->message, netlink->message->nlmsg_len) < 0)
        return false;
    ssize_t size = mnl_socket_recvfrom(netlink->socket, netlink->buffer, sizeof netlink->buffer);

    return size > 0 && mnl_cb_run(netlink->buffer, (size_t)size, 0, 0, NULL, NULL) != MNL_CB_ERROR;
}

static void put_end(struct nlmsghdr *message, const char *name, uint64_t mtu)
{
    mnl_attr_put_strz(message, IFLA_IFNAME, name);
    mnl_attr_put_u32(message, IFLA_MTU, (uint32_t)mtu);
    mnl_attr_put_u32(message, IFLA_NUM_TX_QUEUES, 1);
    mnl_attr_put_u32(message, IFLA_NUM_RX_QUEUES, 1);
}

static bool add_pair(struct netlink *netlink, uint64_t mtu)
{
    static const uint8_t mac[] = INTERFACE_MAC;
    struct ifinfomsg *link = begin(netlink, RTM_NEWLINK, NLM_F_CREATE, sizeof *link);
    struct nlmsghdr *message = netlink->message;

    link->ifi_index = INTERFACE_INDEX;
    put_end(message, INTERFACE_NAME, mtu);
    mnl_attr_put(message, IFLA_ADDRESS, sizeof mac, mac);
    /* So the kernel segments what the program sends with UDP_SEGMENT before the tap sees it. */
    mnl_attr_put_u32(message, IFLA_GSO_MAX_SEGS, 1);
    struct nlattr *info = mnl_attr_nest_start(message, IFLA_LINKINFO);

    mnl_attr_put_strz(message, IFLA_INFO_KIND, "veth");
    struct nlattr *data = mnl_attr_nest_start(message, IFLA_INFO_DATA);
    struct nlattr *peer = mnl_attr_nest_start(message, VETH_INFO_PEER);

    link = mnl_nlmsg_put_extra_header(message, sizeof *link);
    link->ifi_index = INTERFACE_FAR_INDEX;
    put_end(message, "srdlab", INTERFACE_LARGEST_MTU);
    mnl_attr_nest_end(message, peer);
    mnl_attr_nest_end(message, data);
    mnl_attr_nest_end(message, info);
    return commit(netlink);
}

static bool bring_up(struct netlink *netlink, int index)
{
    struct ifinfomsg *link = begin(netlink, RTM_NEWLINK, 0, sizeof *link);

    link->ifi_index = index;
    link->ifi_flags = index == LOOPBACK_INDEX ? IFF_UP : IFF_UP | IFF_NOARP;
    link->ifi_change = link->ifi_flags;
    return commit(netlink);
}

static uint8_t family_of(const struct srdlab_address *address)
{
    return address_is_ipv4(address) ? AF_INET : AF_INET6;
}

static struct srdlab_bytes bytes_of(const struct srdlab_address *address)
{
    size_t start = address_is_ipv4(address) ? IPV4_AT : 0;

    return (struct srdlab_bytes){address->ip + start, sizeof address->ip - start};
}

static bool add_address(struct netlink *netlink, const struct srdlab_address *address)
{
    struct ifaddrmsg *entry = begin(netlink, RTM_NEWADDR, NLM_F_CREATE, sizeof *entry);

    entry->ifa_family = family_of(address);
    entry->ifa_prefixlen = address_is_ipv4(address) ? IPV4_PREFIX : IPV6_PREFIX;
    entry->ifa_flags = IFA_F_NODAD;
    entry->ifa_index = INTERFACE_INDEX;
    mnl_attr_put(netlink->message, IFA_LOCAL, bytes_of(address).size, bytes_of(address).data);
    return commit(netlink);
}

/* The default route, or else the one by which the address is our own. */
static bool add_route(struct netlink *netlink, const struct srdlab_address *address, bool is_local)
{
    struct rtmsg *route = begin(netlink, RTM_NEWROUTE, NLM_F_CREATE, sizeof *route);
    struct srdlab_bytes own = bytes_of(address);

    route->rtm_family = family_of(address);
    route->rtm_table = is_local ? RT_TABLE_LOCAL : RT_TABLE_MAIN;
    route->rtm_protocol = RTPROT_STATIC;
    route->rtm_scope = is_local ? RT_SCOPE_HOST : RT_SCOPE_LINK;
    route->rtm_type = is_local ? RTN_LOCAL : RTN_UNICAST;
    mnl_attr_put_u32(netlink->message, RTA_OIF, INTERFACE_INDEX);
    if (is_local) {
        route->rtm_dst_len = (uint8_t)(own.size * CHAR_BIT);
        mnl_attr_put(netlink->message, RTA_DST, own.size, own.data);
    }
    return commit(netlink) || errno == EEXIST;
}

static bool configure(struct netlink *netlink, const struct srdlab_address *address)
{
    /* The far end comes first, so that the near one has a carrier at once. IPv6 would add the local
     * route itself, but only some time later. */
    return bring_up(netlink, LOOPBACK_INDEX) && bring_up(netlink, INTERFACE_FAR_INDEX) &&
           bring_up(netlink, INTERFACE_INDEX) && add_address(netlink, address) &&
           add_route(netlink, address, false) &&
           (address_is_ipv4(address) || add_route(netlink, address, true));
}

const char *interface_create(const struct supervisor_options *options,
                             struct interface_sockets *sockets)
{
    struct netlink netlink = {.socket = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC)};

    /* No link-local addresses, and none of the packets that come with them. */
    text_write_setting("/proc/sys/net/ipv6/conf/default/addr_gen_mode", "1");
    text_write_setting("/proc/sys/net/ipv6/conf/default/accept_ra", "0");
    if (!netlink.socket || !add_pair(&netlink, options->mtu))
        return "cannot create a veth pair";
    if (!configure(&netlink, &options->address))
        return "cannot give the interface its address";
    mnl_socket_close(netlink.socket);
    sockets->tap = socket(AF_PACKET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    sockets->wire = socket(AF_PACKET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return sockets->tap >= 0 && sockets->wire >= 0 ? NULL : "cannot open a packet socket";
}
#else
const char *interface_create(G_GNUC_UNUSED const struct supervisor_options *options,
                             G_GNUC_UNUSED struct interface_sockets *sockets)
{
    errno = ENOPKG;
    return "the supervisor needs libmnl when it is built";
}
#endif
