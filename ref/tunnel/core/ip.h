/* What the tunnel has to know of IP, TCP and UDP packets. */
#ifndef TUNNEL_IP_H
#define TUNNEL_IP_H

#include <srd/srd.h>

enum {
    IP_TCP = 6,
    IP_UDP = 17,
    IPV4_HEADER = 20,
    IPV6_HEADER = 40,
    TCP_HEADER = 20,
    UDP_HEADER = 8,
    IP_MAX_SIZE = 65535,
};

/* Why a packet cannot travel in the tunnel. */
enum ip_problem {
    IP_FITS,
    IP_BAD_HEADER,
    IP_FRAGMENT,
    IP_OTHER_PROTOCOL,
};

struct ip_packet {
    struct srd_address source; /* With the TCP or UDP port. */
    struct srd_address destination;
    uint8_t protocol;
    size_t header_size; /* Of the IP header. */
};

/* Reads the addresses, with port 0, from the first bytes of a packet. False if they are cut. */
bool ip_read_addresses(const uint8_t *bytes, size_t size, struct ip_packet *packet);

/* The addresses are set unless the problem is IP_BAD_HEADER. */
enum ip_problem ip_parse(const uint8_t *bytes, size_t size, struct ip_packet *packet);

bool ip_equal(const struct srd_address *a, const struct srd_address *b);

/* The next three take a packet with a whole header. */
bool ip_is_version_4(const uint8_t *bytes);

/* Sets the length in the header, and IPv4's header checksum. */
void ip_set_size(uint8_t *bytes, size_t size);

/* Sets ECN's "congestion experienced". False if the packet does not allow that. */
bool ip_mark_congestion(uint8_t *bytes);

/* The ones' complement sum of RFC 1071, added to `start`. A checksum is its complement. */
uint16_t ip_sum(const uint8_t *bytes, size_t size, uint32_t start);

/* That of the pseudo header for a TCP or UDP segment of that size. */
uint16_t ip_pseudo_sum(const uint8_t *bytes, uint8_t protocol, size_t segment_size);

#endif
