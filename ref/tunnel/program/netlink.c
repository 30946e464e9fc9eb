#include "netlink.h"

#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/fib_rules.h>
#include <linux/if_ether.h>
#include <linux/if_link.h>
#include <linux/ip.h>
#include <linux/pkt_cls.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>
#include <linux/tc_act/tc_mirred.h>
#include <net/if.h>

enum {
    ROOM = 1024,
    /* Just before the main table, so that the host's own rules come first. */
    RULE_PRIORITY = 32765,
    IPV4_BITS = 32,
};

struct request {
    _Alignas(struct nlmsghdr) char bytes[ROOM];
    struct nlmsghdr *header;
};

struct mnl_socket *netlink_open(void)
{
    return mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC);
}

/* Returns the zeroed header of that size which follows netlink's own. */
static void *begin(struct request *request, uint16_t type, uint16_t flags, size_t size)
{
    *request = (struct request){0};
    request->header = mnl_nlmsg_put_header(request->bytes);
    request->header->nlmsg_type = type;
    request->header->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
    return mnl_nlmsg_put_extra_header(request->header, size);
}

static int submit(struct mnl_socket *socket, struct request *request)
{
    if (mnl_socket_sendto(socket, request->header, request->header->nlmsg_len) < 0)
        return errno;
    ssize_t size = mnl_socket_recvfrom(socket, request->bytes, sizeof request->bytes);

    return size < 0 || mnl_cb_run(request->bytes, (size_t)size, 0, 0, NULL, NULL) < 0 ? errno : 0;
}

static struct ifinfomsg *begin_link(struct request *request, unsigned link)
{
    struct ifinfomsg *info = begin(request, RTM_NEWLINK, 0, sizeof *info);

    info->ifi_index = (int)link;
    return info;
}

/* It fails on a host without IPv6, where there is nothing to prevent. */
static void prevent_ipv6_address(struct mnl_socket *socket, unsigned link)
{
    struct request request;

    begin_link(&request, link);
    struct nlattr *families = mnl_attr_nest_start(request.header, IFLA_AF_SPEC);
    struct nlattr *family = mnl_attr_nest_start(request.header, AF_INET6);

    mnl_attr_put_u8(request.header, IFLA_INET6_ADDR_GEN_MODE, IN6_ADDR_GEN_MODE_NONE);
    mnl_attr_nest_end(request.header, family);
    mnl_attr_nest_end(request.header, families);
    (void)submit(socket, &request);
}

int netlink_set_up(struct mnl_socket *socket, unsigned link, uint32_t mtu)
{
    struct request request;
    struct ifinfomsg *info = begin_link(&request, link);

    prevent_ipv6_address(socket, link);
    info->ifi_flags = info->ifi_change = IFF_UP;
    mnl_attr_put_u32(request.header, IFLA_MTU, mtu);
    return submit(socket, &request);
}

int netlink_set_rp_filter(struct mnl_socket *socket, unsigned link, uint32_t mode)
{
    struct request request;

    begin_link(&request, link);
    struct nlattr *families = mnl_attr_nest_start(request.header, IFLA_AF_SPEC);
    struct nlattr *family = mnl_attr_nest_start(request.header, AF_INET);
    struct nlattr *settings = mnl_attr_nest_start(request.header, IFLA_INET_CONF);

    mnl_attr_put_u32(request.header, IPV4_DEVCONF_RP_FILTER, mode);
    mnl_attr_nest_end(request.header, settings);
    mnl_attr_nest_end(request.header, family);
    mnl_attr_nest_end(request.header, families);
    return submit(socket, &request);
}

int netlink_add_ipv4_address(struct mnl_socket *socket, unsigned link, uint32_t address)
{
    struct request request;
    struct ifaddrmsg *info =
        begin(&request, RTM_NEWADDR, NLM_F_CREATE | NLM_F_REPLACE, sizeof *info);

    *info = (struct ifaddrmsg){AF_INET, IPV4_BITS, 0, RT_SCOPE_HOST, link};
    mnl_attr_put_u32(request.header, IFA_LOCAL, htonl(address));
    return submit(socket, &request);
}

static struct tcmsg *begin_traffic_control(struct request *request, uint16_t type, unsigned link,
                                           const char *kind)
{
    struct tcmsg *info = begin(request, type, NLM_F_CREATE | NLM_F_EXCL, sizeof *info);

    info->tcm_ifindex = (int)link;
    mnl_attr_put_strz(request->header, TCA_KIND, kind);
    return info;
}

static void put_redirection(struct nlmsghdr *header, unsigned link)
{
    const struct tc_mirred mirred = {
        .action = TC_ACT_STOLEN, .eaction = TCA_INGRESS_REDIR, .ifindex = link};
    struct nlattr *actions = mnl_attr_nest_start(header, TCA_U32_ACT);
    struct nlattr *first = mnl_attr_nest_start(header, 1);

    mnl_attr_put_strz(header, TCA_ACT_KIND, "mirred");
    struct nlattr *options = mnl_attr_nest_start(header, TCA_ACT_OPTIONS);

    mnl_attr_put(header, TCA_MIRRED_PARMS, sizeof mirred, &mirred);
    mnl_attr_nest_end(header, options);
    mnl_attr_nest_end(header, first);
    mnl_attr_nest_end(header, actions);
}

/* A u32 filter without keys matches every packet. */
int netlink_redirect_ingress(struct mnl_socket *socket, unsigned link, unsigned other)
{
    const struct tc_u32_sel everything = {.flags = TC_U32_TERMINAL};
    const uint32_t qdisc = TC_H_MAJ(TC_H_INGRESS);
    struct request request;
    struct tcmsg *info = begin_traffic_control(&request, RTM_NEWQDISC, link, "ingress");

    info->tcm_parent = TC_H_INGRESS;
    info->tcm_handle = qdisc;
    int error = submit(socket, &request);

    if (error)
        return error;
    info = begin_traffic_control(&request, RTM_NEWTFILTER, link, "u32");
    info->tcm_parent = qdisc;
    info->tcm_info = htons(ETH_P_ALL);
    struct nlattr *options = mnl_attr_nest_start(request.header, TCA_OPTIONS);

    mnl_attr_put(request.header, TCA_U32_SEL, sizeof everything, &everything);
    put_redirection(request.header, other);
    mnl_attr_nest_end(request.header, options);
    return submit(socket, &request);
}

static struct fib_rule_hdr *begin_rule(struct request *request, uint16_t type, uint8_t family,
                                       uint32_t table)
{
    struct fib_rule_hdr *header =
        begin(request, type, type == RTM_NEWRULE ? NLM_F_CREATE | NLM_F_EXCL : 0, sizeof *header);

    header->family = family;
    mnl_attr_put_u32(request->header, FRA_PRIORITY, RULE_PRIORITY);
    mnl_attr_put_u32(request->header, FRA_TABLE, table);
    return header;
}

int netlink_add_rule(struct mnl_socket *socket, const struct rule *rule)
{
    const struct fib_rule_port_range ports = {rule->first_port, rule->last_port};
    struct request request;

    begin_rule(&request, RTM_NEWRULE, rule->family, rule->table)->action = FR_ACT_TO_TBL;
    mnl_attr_put_strz(request.header, FRA_IIFNAME, "lo");
    mnl_attr_put_u8(request.header, FRA_IP_PROTO, rule->protocol);
    /* systemd-networkd deletes the rules of others, unless they seem to be the kernel's. */
    mnl_attr_put_u8(request.header, FRA_PROTOCOL, RTPROT_KERNEL);
    if (rule->first_port > 0)
        mnl_attr_put(request.header, FRA_DPORT_RANGE, sizeof ports, &ports);
    return submit(socket, &request);
}

int netlink_delete_rule(struct mnl_socket *socket, uint8_t family, uint32_t table)
{
    struct request request;

    begin_rule(&request, RTM_DELRULE, family, table);
    return submit(socket, &request);
}

static void put_address(struct request *request, uint16_t type, const struct srd_address *address)
{
    size_t size;
    const uint8_t *bytes = address_bytes(address, &size);

    mnl_attr_put(request->header, type, size, bytes);
}

static void begin_route(struct request *request, uint16_t type, const struct route *route)
{
    struct rtmsg *info =
        begin(request, type, type == RTM_NEWROUTE ? NLM_F_CREATE | NLM_F_REPLACE : 0, sizeof *info);
    size_t size;

    address_bytes(&route->destination, &size);
    *info = (struct rtmsg){
        .rtm_family = address_family(&route->destination),
        .rtm_dst_len = (uint8_t)(8 * size),
        .rtm_protocol = RTPROT_STATIC,
        .rtm_scope = RT_SCOPE_LINK,
        .rtm_type = RTN_UNICAST,
    };
    mnl_attr_put_u32(request->header, RTA_TABLE, route->table);
    mnl_attr_put_u32(request->header, RTA_OIF, route->link);
    mnl_attr_put_u32(request->header, RTA_PRIORITY, route->metric);
    put_address(request, RTA_DST, &route->destination);
}

int netlink_replace_route(struct mnl_socket *socket, const struct route *route)
{
    struct request request;

    begin_route(&request, RTM_NEWROUTE, route);
    put_address(&request, RTA_PREFSRC, &route->source);
    struct nlattr *metrics = mnl_attr_nest_start(request.header, RTA_METRICS);

    mnl_attr_put_u32(request.header, RTAX_MTU, route->mtu);
    if (route->is_mtu_locked)
        mnl_attr_put_u32(request.header, RTAX_LOCK, 1U << RTAX_MTU);
    mnl_attr_nest_end(request.header, metrics);
    return submit(socket, &request);
}

int netlink_delete_route(struct mnl_socket *socket, const struct route *route)
{
    struct request request;

    begin_route(&request, RTM_DELROUTE, route);
    return submit(socket, &request);
}
