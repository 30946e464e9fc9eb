// SPDX-License-Identifier: GPL-2.0-or-later
// Bytes to fields, and what makes a packet malformed (spec/packets.md). Has no state and never
// throws.
#ifndef SRD_PARSE_H
#define SRD_PARSE_H

#include <epan/packet.h>

#include "packet-srd.h"

enum {
    SRD_VERSION = 1,
    SRD_COMMON_SIZE = 16,
    SRD_CRC_SIZE = 4,
    SRD_RANGE_SIZE = 8,
    SRD_MAX_RANGES = 64,
    SRD_MAX_FIELD_SPANS = 20,
    SRD_MAX_WINDOW = 32768,
    SRD_STATELESS_HANDSHAKE_HLEN = 64,

    // Within a range.
    SRD_RANGE_LAST_OFFSET = 2,
    SRD_RANGE_VERDICT_OFFSET = 4,
    SRD_RANGE_RESERVED_OFFSET = 5,

    SRD_FLAG_IMMEDIATE = 0x01,
    SRD_FLAG_UNSOLICITED = 0x02,
    SRD_FLAG_MARKED = 0x04,
    SRD_FLAG_COUNTED = 0x08,
    SRD_CAN_READ = 0x1,
    SRD_CAN_WRITE = 0x2,
    SRD_ACCEPTED = 0,
    SRD_BAD_RKEY = 7,
    SRD_BAD_QP = 9,
    SRD_TOO_SHORT = 11,
    SRD_EXPIRED = 19, // Only in a STATELESS_REPLY.

    // Sets of extensions (spec/extensions.md).
    SRD_ECN_ECHO = 0x1,
    SRD_STATELESS = 0x2,
    SRD_KNOWN_EXTENSIONS = SRD_ECN_ECHO | SRD_STATELESS,
    SRD_EXTENSIONS_SHIFT = 16, // Where a GRANT has them in `capabilities`.
};

typedef enum {
    SRD_F_VERSION,
    SRD_F_TYPE,
    SRD_F_LENGTH,
    SRD_F_FLAGS,
    SRD_F_HLEN,
    SRD_F_SERVICE_PORT,
    SRD_F_TOKEN,
    SRD_F_NONCE,
    SRD_F_PATH,
    SRD_F_ATTEMPT,
    SRD_F_WINDOW,
    SRD_F_IDLE_MS,
    SRD_F_PSN,
    SRD_F_CAPABILITIES,
    SRD_F_MAX_PACKET,
    SRD_F_ACK_DELAY_US,
    SRD_F_LAG,
    SRD_F_DEST_QP,
    SRD_F_SRC_QP,
    SRD_F_QKEY,
    SRD_F_IMMEDIATE,
    SRD_F_ADDRESS,
    SRD_F_RKEY,
    SRD_F_EXTENT,
    SRD_F_VERDICT,
    SRD_F_HOLD_NS,
    SRD_F_FLOOR,
    SRD_F_EXTENSIONS,
    SRD_F_CE_COUNT,
    SRD_F_COOKIE,
    SRD_F_CLOCK,
    SRD_F_EXPIRES,
    SRD_F_RESERVED,
    SRD_FIELD_COUNT,
} srd_field_t;

// In the order in which the specification checks them.
typedef enum {
    SRD_WELL_FORMED,
    SRD_CAUSE_SHORT,
    SRD_CAUSE_VERSION,
    SRD_CAUSE_LENGTH,
    SRD_CAUSE_CRC,
    SRD_CAUSE_TYPE,
    SRD_CAUSE_HLEN,
    SRD_CAUSE_BODY,
    SRD_CAUSE_FIELD,
    SRD_CAUSE_RANGE,
} srd_cause_t;

// Where a field lies. One that is reserved in this packet has SRD_F_RESERVED.
typedef struct {
    srd_field_t field;
    int offset;
    int size;
} srd_field_span_t;

typedef struct {
    uint16_t first;
    uint16_t last;
    uint8_t verdict;
} srd_range_t;

typedef struct {
    int size; // On the wire.
    int captured;
    srd_type_t type; // Any value of the byte, or 0 if that is missing.

    // The fields that were captured whole. The others have the value 0.
    srd_field_span_t spans[SRD_MAX_FIELD_SPANS];
    int span_count;
    uint64_t present;
    uint64_t value[SRD_FIELD_COUNT];
    int known_hlen;    // The type's `hlen`, plus the bytes that a known extension adds.
    bool whole_header; // The type is known and all its fields are there.

    uint8_t allowed_flags; // Those that are not reserved in this packet.
    uint8_t flags;         // Without the reserved ones.
    bool reserved_set;     // A reserved byte or flag is not zero.

    bool has_body; // Its place is known. It may be empty, or not captured.
    int body_offset;
    int body_size;
    srd_range_t ranges[SRD_MAX_RANGES];
    int range_count;

    bool crc_checked;
    uint32_t crc; // What it should be, if checked.

    srd_cause_t cause; // Of a cut packet, only what the captured bytes prove.
    const char *fault; // The cause in words.
} srd_packet_t;

extern const value_string srd_type_names[];
extern const value_string srd_verdict_names[];
extern const value_string srd_cause_names[];

// The `length` of the packet at an offset, or 0 if no packet of this version can start there.
int srd_peek_length(tvbuff_t *tvb, int offset);

// Whether the `length` fields, as far as they were captured, cut a datagram into several packets
// with nothing left over.
bool srd_is_merged(tvbuff_t *tvb);

// Parses the packet that starts the tvb and has `size` bytes on the wire.
void srd_parse(tvbuff_t *tvb, int size, bool check_crc, srd_packet_t *packet);

// The `hlen` of a type, or 0 if it is unknown.
int srd_header_size(srd_type_t type);

// The CRC32C of some captured bytes.
uint32_t srd_crc(tvbuff_t *tvb, int offset, int size);

static inline bool srd_has(const srd_packet_t *packet, srd_field_t field)
{
    return (packet->present >> field & 1) != 0;
}

// Whether it has one of the five types of stateless RDMA.
static inline bool srd_is_stateless(const srd_packet_t *packet)
{
    return packet->type >= SRD_STATELESS_WRITE && packet->type <= SRD_CLOCK;
}

static inline bool srd_is_read(const srd_packet_t *packet)
{
    return packet->type == SRD_READ || packet->type == SRD_STATELESS_READ;
}

static inline bool srd_is_data(const srd_packet_t *packet)
{
    return packet->type == SRD_SEND || packet->type == SRD_WRITE ||
           packet->type == SRD_STATELESS_WRITE || srd_is_read(packet);
}

// Whether it refuses one copy of a WRITE, which says nothing of the PSN (SRD-STL-13).
static inline bool srd_is_expired(const srd_packet_t *packet)
{
    return packet->type == SRD_STATELESS_REPLY && packet->value[SRD_F_VERDICT] == SRD_EXPIRED;
}

// Whether its body, if any, is the application's.
static inline bool srd_has_payload(const srd_packet_t *packet)
{
    return packet->type == SRD_SEND || packet->type == SRD_WRITE || packet->type == SRD_RESPONSE ||
           packet->type == SRD_UD || packet->type == SRD_STATELESS_WRITE ||
           packet->type == SRD_STATELESS_REPLY;
}

// The extensions that an OPEN asks for, or that a GRANT grants.
static inline uint16_t srd_extensions(const srd_packet_t *packet)
{
    return (uint16_t)(packet->value[SRD_F_EXTENSIONS] |
                      packet->value[SRD_F_CAPABILITIES] >> SRD_EXTENSIONS_SHIFT);
}

// Whether an OPEN or a GRANT names stateless RDMA, and has the `hlen` for that.
static inline bool srd_is_stateless_handshake(const srd_packet_t *packet)
{
    return (srd_extensions(packet) & SRD_STATELESS) != 0 &&
           packet->value[SRD_F_HLEN] >= SRD_STATELESS_HANDSHAKE_HLEN;
}

// Whether it goes from a context's sender to its receiver.
static inline bool srd_is_request(const srd_packet_t *packet)
{
    return packet->type == SRD_OPEN || packet->type == SRD_PROBE || srd_is_data(packet);
}

// Whether it is known to be as its device sent it. Only such a packet is evidence of a fault.
static inline bool srd_is_verified(const srd_packet_t *packet)
{
    return packet->crc_checked && packet->cause == SRD_WELL_FORMED;
}

#endif
