/* The netem fabric's links and routes. Each host has a namespace, and this process is in that of
 * the router, which a packet crosses once for each hop:
 *
 *                                     .-- f0, r0 --.
 *     host i -- hi -- uplink ui -- ECMP --- f1, r1 ---+-- (extra x0, x1) -- downlink hj -- host j
 *                                     '--   ...   --'
 *
 * Each hop is a veth pair. Packets leave by the lower-case end, which has the queue, and a rule for
 * the upper-case end picks the next hop. All have one MAC address and no ARP. hi is tapped, so the
 * runner sees what a host sends before any netem, and what it gets after the last. */
#ifndef REAL_ROUTER_H
#define REAL_ROUTER_H

#include "medium.h"

struct router *router_open(bool has_extra_hop, GError **error);
void router_close(struct router *router);

/* Moves this process into the host's namespace, so that it can start the IUT there; and back. */
bool router_enter(struct router *router, unsigned host, GError **error);
void router_leave(const struct router *router);

/* Call it after the IUTs have started. Without a network, the first host's packets are
 * discarded. */
bool router_lay_out(struct router *router, const struct layout *layout, GError **error);

struct medium *router_tap(const struct router *router, unsigned host);

/* The UDP datagrams that the hosts' own sockets had no room for. */
uint64_t router_socket_drops(const struct router *router);

#endif
