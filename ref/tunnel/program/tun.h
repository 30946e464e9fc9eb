/* The TUN device, through which the host's packets enter and leave the tunnel. */
#ifndef TUNNEL_TUN_H
#define TUNNEL_TUN_H

#include "core/offload.h"

#include <net/if.h>

struct tun {
    int descriptor;
    char name[IF_NAMESIZE];
    struct coalescer coalescer;
    uint8_t bytes[IPV6_HEADER + IP_MAX_SIZE];
};

/* Creates the device "srdN" for the interface with the index N. Exits on error. */
void tun_open(struct tun *tun, unsigned interface_index);

/* Reads once, and gives each packet to `take`. Returns the size that it read, which is 0 if nothing
 * waits; or -1 with errno set. */
long tun_read(struct tun *tun, offload_packet_fn *take, void *context);

/* The packet reaches the host by the next tun_flush. */
void tun_write(struct tun *tun, const uint8_t *packet, size_t size);
void tun_flush(struct tun *tun);

#endif
