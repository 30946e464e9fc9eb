/* Packets, to and from bytes (packets.md). */
#ifndef CODEC_H
#define CODEC_H

#include "protocol.h"

#include <stdbool.h>
#include <stddef.h>

enum packet_type {
    PACKET_OPEN = 1,
    PACKET_GRANT,
    PACKET_RESET,
    PACKET_ACK,
    PACKET_SEND,
    PACKET_WRITE,
    PACKET_READ,
    PACKET_RESPONSE,
    PACKET_UD,
};

enum {
    FLAG_IMMEDIATE = 0x01,
    FLAG_UNSOLICITED = 0x02,
    FLAG_MARKED = 0x04,
    FLAG_COUNTED = 0x08,
};

/* The lower half of a GRANT's `capabilities`. The upper half is `extensions` here. */
enum {
    OFFER_READ = 0x1,
    OFFER_WRITE = 0x2
};
enum {
    EXTENSION_ECN = 0x1
};
enum {
    PACKET_GREATEST = 56 + BODY_GREATEST + 4
};

struct range {
    uint16_t first;
    uint16_t last;
    uint8_t verdict;
};

/* The numbers all have one width, so that a table can describe the layouts. */
struct packet {
    enum packet_type type;
    uint64_t flags;
    uint64_t service_port;
    uint64_t token;
    uint64_t nonce;
    uint64_t psn;
    uint64_t path;
    uint64_t attempt;
    uint64_t window;
    uint64_t idle_ms;
    uint64_t extensions;
    uint64_t offers;
    uint64_t max_packet;
    uint64_t ack_delay_us;
    uint64_t lag;
    uint64_t dest_qp;
    uint64_t src_qp;
    uint64_t qkey;
    uint64_t immediate;
    uint64_t address;
    uint64_t rkey;
    uint64_t extent;
    uint64_t verdict;
    uint64_t hold_ns;
    uint64_t floor;
    uint64_t ce_count;
    const uint8_t *body;
    size_t body_size;
    struct range *ranges;
    size_t range_count;
};

/* The bytes of such a packet that are not its body. */
size_t packet_overhead(enum packet_type type);

/* False if it is malformed. The packet points into `bytes` and `ranges`. */
bool packet_decode(struct packet *packet, struct range ranges[RANGES_GREATEST],
                   const uint8_t *bytes, size_t size);

/* Gives the length. */
size_t packet_encode(const struct packet *packet, uint8_t bytes[PACKET_GREATEST]);

uint32_t checksum(const uint8_t *bytes, size_t size);

#endif
