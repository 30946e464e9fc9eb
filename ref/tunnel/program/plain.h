/* The plain way out of the host. The tunnel watches it to learn of peers, and sends on it what it
 * cannot carry. */
#ifndef TUNNEL_PLAIN_H
#define TUNNEL_PLAIN_H

#include "core/ip.h"
#include "options.h"

struct plain {
    int sampler; /* Gets the start of the TCP and UDP packets that leave by the interface. */
    int raw_ipv4;
    int raw_ipv6; /* -1 on a host without IPv6. */
};

/* Exits on error. */
void plain_open(struct plain *plain, const struct options *options);

/* Gives the addresses of one sampled packet, or false if none waits. The socket's buffer is small,
 * so a reader that pauses gets a sample of a busy host's packets. */
bool plain_sample(const struct plain *plain, struct ip_packet *packet);

void plain_send(const struct plain *plain, const uint8_t *packet, size_t size);

#endif
