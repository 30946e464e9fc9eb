/* Builds and checks IP packets that do not pass through a kernel. */
#ifndef CAPTURE_IP_H
#define CAPTURE_IP_H

#include "common/ecn.h"

#include <glib.h>
#include <srdlab/iut.h>

/* The UDP or TCP checksum of a segment whose checksum field is 0, in network byte order. */
uint16_t ip_checksum(const struct srdlab_address *from, const struct srdlab_address *to,
                     uint8_t protocol, struct srdlab_bytes segment);

/* Appends an IP header, a UDP header and the payload. */
void ip_append_udp(GByteArray *frame, const struct srdlab_address *from,
                   const struct srdlab_address *to, struct srdlab_bytes payload,
                   enum ecn_codepoint ecn);

/* Appends an IP header that names that protocol, and the payload. */
void ip_append(GByteArray *frame, const struct srdlab_address *from,
               const struct srdlab_address *to, uint8_t protocol, struct srdlab_bytes payload,
               enum ecn_codepoint ecn);

/* A UDP datagram's headers: the bytes that a frame had, or else those that ip_append_udp writes. */
struct ip_headers {
    struct srdlab_address from;
    struct srdlab_address to;
    struct srdlab_bytes bytes; /* may be empty */
};

/* Moves a payload whose own checksum covers its headers to other ones, as a NAT would. A wrong
 * checksum stays wrong. */
typedef void ip_readdress_fn(GByteArray *payload, const struct ip_headers *before,
                             const struct ip_headers *after);

/* False for ICMP and IGMP, which a kernel sends by itself. */
bool ip_can_be_a_transport(unsigned protocol);

/* Whether a kernel would take the packet whose UDP payload that is. A checksum that is left to
 * offload passes. */
bool ip_is_intact(struct srdlab_bytes packet, const struct srdlab_address *from,
                  const struct srdlab_address *to, struct srdlab_bytes payload);

#endif
