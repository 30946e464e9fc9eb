/* The changes to links, rules and routes that the tunnel asks of the kernel. Each function returns
 * 0 or an errno value. */
#ifndef TUNNEL_NETLINK_H
#define TUNNEL_NETLINK_H

#include "prefix.h"

struct mnl_socket;

/* Returns NULL, with errno set. */
struct mnl_socket *netlink_open(void);

/* Brings a link up with that MTU, and without an IPv6 address of its own. */
int netlink_set_up(struct mnl_socket *socket, unsigned link, uint32_t mtu);

int netlink_set_rp_filter(struct mnl_socket *socket, unsigned link, uint32_t mode);

/* The address gets the scope "host", so that it is never chosen as a source. */
int netlink_add_ipv4_address(struct mnl_socket *socket, unsigned link, uint32_t address);

/* Makes all that arrives on one link arrive on the other instead. */
int netlink_redirect_ingress(struct mnl_socket *socket, unsigned link, unsigned other);

/* Sends this host's own packets of that protocol to a table. */
struct rule {
    uint8_t family;
    uint8_t protocol;
    uint16_t first_port; /* The destination's; both are 0 for any. */
    uint16_t last_port;
    uint32_t table;
};

int netlink_add_rule(struct mnl_socket *socket, const struct rule *rule);

/* Deletes one rule that leads to that table. ENOENT if there is none. */
int netlink_delete_rule(struct mnl_socket *socket, uint8_t family, uint32_t table);

struct route {
    uint32_t table;
    unsigned link;
    struct srd_address destination;
    struct srd_address source; /* For sockets that have not chosen one. */
    uint32_t mtu;
    bool is_mtu_locked;
    uint32_t metric;
};

int netlink_replace_route(struct mnl_socket *socket, const struct route *route);
int netlink_delete_route(struct mnl_socket *socket, const struct route *route);

#endif
