/* Builds TCP and UDP packets for tests. It shares no code with the tunnel, checksums included. */
#ifndef TUNNEL_TESTS_PACKETS_H
#define TUNNEL_TESTS_PACKETS_H

#include "core/ip.h"

enum {
    PLAN_FIN = 0x01,
    PLAN_PSH = 0x08,
    PLAN_ACK = 0x10,
    PLAN_CWR = 0x80,
};

struct packet_plan {
    struct srd_address source;
    struct srd_address destination;
    bool is_ipv4;
    uint8_t protocol;
    uint8_t ecn;
    uint8_t tcp_flags;
    uint16_t id;       /* IPv4's identification, or IPv6's flow label. */
    uint32_t sequence; /* TCP's. Each byte of the payload follows from its own number. */
    size_t ip_options; /* These three are in bytes. IPv6 ignores the first, and UDP the second. */
    size_t tcp_options;
    size_t payload;
    bool is_partial; /* The checksum has only the pseudo header's sum, as offload leaves it. */
};

/* 192.0.2.HOST or 2001:db8::HOST. */
struct srd_address plan_address(bool is_ipv4, unsigned host, uint16_t port);

size_t plan_ip_header(const struct packet_plan *plan);
size_t plan_headers(const struct packet_plan *plan);

/* Returns the size. */
size_t plan_build(const struct packet_plan *plan, uint8_t *bytes);

/* Reads the plan's `id` and `ecn` back from a packet. */
uint16_t plan_id_of(const uint8_t *bytes);
uint8_t plan_ecn_of(const uint8_t *bytes);

/* RFC 1071's sum, a byte at a time. */
uint16_t plan_sum(const uint8_t *bytes, size_t size, uint32_t start);

#endif
