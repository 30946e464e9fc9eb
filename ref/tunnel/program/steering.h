/* Leads the host's packets for the peers that are up into the TUN device.
 *
 * Rules send TCP and UDP to two tables, which have a route for each such peer. For any other
 * destination the tables have nothing, so the host routes it as before. The kernel deletes the
 * routes with the device, however this process ends. A child process waits for that end, and then
 * deletes the rules and puts the reverse path filter back. It also deletes the rules if this
 * process stops refreshing them, so that one that is stopped or stuck swallows no traffic. */
#ifndef TUNNEL_STEERING_H
#define TUNNEL_STEERING_H

#include "netlink.h"
#include "options.h"

#include <sys/types.h>

enum {
    STEERING_REFRESH_MS = 1000,
};

struct steering {
    const struct options *options;
    struct mnl_socket *netlink;
    unsigned tun_index;
    pid_t cleaner;
    int to_cleaner;     /* Each byte in this pipe is a sign of life, and the latest `old_filter`. */
    uint8_t old_filter; /* The interface's rp_filter, if the tunnel has changed it. */
};

/* Call it before opening anything else, which the child would keep open. These two exit on error.
 */
void steering_open(struct steering *steering, const struct options *options);
void steering_start(struct steering *steering, unsigned tun_index, uint32_t mtu);

/* Puts back what something else has undone. Call it every STEERING_REFRESH_MS. Returns true if the
 * TUN device may have lost its routes, which the caller then has to set again. */
bool steering_refresh(struct steering *steering, uint32_t mtu);

/* An `mtu` of 0 makes the peer's traffic plain. It limits only TCP, which so clamps its MSS. */
void steering_set(struct steering *steering, const struct srd_address *peer, uint32_t mtu,
                  bool takes_udp);

/* Returns when the host is as it was. */
void steering_close(struct steering *steering);

#endif
