/* The byte offsets in this file are those of the tables in spec/packets.md,
 * spec/extensions.md, spec/ecn.md and spec/stateless.md. */
#include "codec/packet.h"

#include "support/assert.h"
#include "support/bytes.h"
#include "support/number.h"

#include <isa-l/crc.h>
#include <string.h>

enum {
    VERSION = 1,
    COMMON_SIZE = 16, /* The part of the header that every type has. */
    CRC_SIZE = 4,
    COUNTED_ACK_HLEN = 44,
    STATELESS_HANDSHAKE_HLEN = 64,
    /* The rest are the bounds on a GRANT's fields. */
    MAX_GRANTED_WINDOW = 32768,
    MIN_IDLE_MS = 200,
    MAX_IDLE_MS = 3600000,
    MIN_MAX_PACKET = 1232,
};

/* PSNs never wrap: a context starts below 2^62, and no PSN reaches 2^63. */
#define FIRST_PSN_END (UINT64_C(1) << 62)
#define PSN_END (UINT64_C(1) << 63)

static const struct {
    uint8_t hlen;      /* The header's length in version 1. A received header may be longer. */
    uint16_t max_body; /* The longest body, in bytes. */
} layouts[] = {
    [SRD_TYPE_OPEN] = {48, 0},
    [SRD_TYPE_GRANT] = {48, 0},
    [SRD_TYPE_RESET] = {16, 0},
    [SRD_TYPE_ACK] = {40, (SRD_MAX_RANGES * SRD_RANGE_SIZE)},
    [SRD_TYPE_SEND] = {40, SRD_MAX_SEND},
    [SRD_TYPE_WRITE] = {56, SRD_MAX_SEND},
    [SRD_TYPE_READ] = {56, 0},
    [SRD_TYPE_RESPONSE] = {32, SRD_MAX_SEND},
    [SRD_TYPE_UD] = {28, SRD_MAX_SEND},
    [SRD_TYPE_STATELESS_WRITE] = {72, SRD_MAX_SEND},
    [SRD_TYPE_STATELESS_READ] = {64, 0},
    [SRD_TYPE_STATELESS_REPLY] = {48, SRD_MAX_SEND},
    [SRD_TYPE_PROBE] = {24, 0},
    [SRD_TYPE_CLOCK] = {32, 0},
};

static bool is_known(unsigned type)
{
    return type < sizeof layouts / sizeof *layouts && layouts[type].hlen > 0;
}

/* CRC-32C (Castagnoli), as in iSCSI (RFC 3720). */
static uint32_t crc32c(const uint8_t *bytes, size_t size)
{
    /* ISA-L only reads the bytes, and leaves the final XOR to its caller. */
    return ~crc32_iscsi((uint8_t *)bytes, (int)size, UINT32_MAX);
}

uint8_t *srd_packet_body(enum srd_type type, uint8_t *datagram)
{
    return datagram + layouts[type].hlen;
}

uint8_t srd_packet_hlen(const struct srd_packet *packet)
{
    SRD_ASSERT(packet->type == SRD_TYPE_ACK || !(packet->flags & SRD_FLAG_COUNTED));
    if (packet->is_stateless)
        return STATELESS_HANDSHAKE_HLEN;
    return packet->flags & SRD_FLAG_COUNTED ? COUNTED_ACK_HLEN : layouts[packet->type].hlen;
}

uint32_t srd_packet_max_body(enum srd_type type, uint32_t max_packet)
{
    SRD_ASSERT(max_packet >= MIN_MAX_PACKET);
    return (uint32_t)srd_min(layouts[type].max_body, max_packet - layouts[type].hlen - CRC_SIZE);
}

struct srd_range srd_range_read(const uint8_t *body, size_t index)
{
    const uint8_t *at = body + index * SRD_RANGE_SIZE;

    return (struct srd_range){get16(at), get16(at + 2), at[4]};
}

void srd_range_write(uint8_t *body, size_t index, struct srd_range range)
{
    uint8_t *at = body + index * SRD_RANGE_SIZE;

    SRD_ASSERT(index < SRD_MAX_RANGES && range.first <= range.last);
    memset(at, 0, SRD_RANGE_SIZE);
    put16(at, range.first);
    put16(at + 2, range.last);
    at[4] = range.verdict;
}

/* Decoding. Reserved fields and flags are never read (SRD-EXT-1). */

static void decode_destination(const uint8_t *at, uint8_t flags, struct srd_packet *packet)
{
    packet->dest_qp = get16(at);
    packet->src_qp = get16(at + 2);
    packet->qkey = get32(at + 4);
    if (packet->type == SRD_TYPE_READ || !(flags & SRD_FLAG_IMMEDIATE))
        return;
    packet->flags = SRD_FLAG_IMMEDIATE;
    packet->immediate = get32(at + 8);
    if (packet->type == SRD_TYPE_WRITE)
        packet->flags |= flags & SRD_FLAG_UNSOLICITED;
}

static bool is_stateless_handshake(const uint8_t *bytes)
{
    return get16(bytes + 40) & SRD_EXTENSION_STATELESS && bytes[5] >= STATELESS_HANDSHAKE_HLEN;
}

static bool decode_grant(const uint8_t *bytes, struct srd_packet *packet)
{
    packet->nonce = get64(bytes + 16);
    packet->window = get16(bytes + 26);
    packet->idle_ms = get32(bytes + 28);
    packet->psn = get64(bytes + 32);
    packet->capabilities = get32(bytes + 40);
    packet->max_packet = get16(bytes + 44);
    packet->ack_delay_us = get16(bytes + 46);
    packet->is_stateless = is_stateless_handshake(bytes);
    if (packet->is_stateless) {
        packet->cookie = get64(bytes + 48);
        packet->clock = get64(bytes + 56);
    }
    return packet->window >= 1 && packet->window <= MAX_GRANTED_WINDOW &&
           packet->idle_ms >= MIN_IDLE_MS && packet->idle_ms <= MAX_IDLE_MS &&
           packet->psn < FIRST_PSN_END && packet->max_packet >= MIN_MAX_PACKET;
}

static bool decode_data(const uint8_t *bytes, struct srd_packet *packet)
{
    uint16_t lag = get16(bytes + 26);

    packet->psn = get64(bytes + 16);
    if (packet->psn >= PSN_END || lag > packet->psn)
        return false;
    packet->floor = packet->psn - lag;
    decode_destination(bytes + 28, bytes[4], packet);
    if (packet->type == SRD_TYPE_SEND)
        return true;
    packet->address = get64(bytes + 40);
    packet->rkey = get32(bytes + 48);
    if (packet->type == SRD_TYPE_READ) {
        packet->extent = get32(bytes + 52);
        return packet->extent <= SRD_MAX_SEND;
    }
    if (!packet->flags)
        return true;
    packet->extent = get32(bytes + 52);
    return packet->extent >= packet->body_size && packet->extent <= SRD_MAX_RDMA;
}

/* To version 1 these flags are reserved, so no value of them makes a packet malformed. */
static void decode_ecn_echo(const uint8_t *bytes, struct srd_packet *packet)
{
    packet->flags = bytes[4] & SRD_FLAG_MARKED;
    if (packet->type == SRD_TYPE_ACK && bytes[4] & SRD_FLAG_COUNTED &&
        bytes[5] >= COUNTED_ACK_HLEN) {
        packet->flags |= SRD_FLAG_COUNTED;
        packet->ce_count = get32(bytes + 40);
    }
}

static bool decode_reply(const uint8_t *bytes, struct srd_packet *packet)
{
    decode_ecn_echo(bytes, packet);
    packet->psn = get64(bytes + 16);
    packet->verdict = bytes[26];
    packet->hold_ns = get32(bytes + 28);
    if (packet->type == SRD_TYPE_ACK)
        packet->floor = get64(bytes + 32);
    return packet->psn < PSN_END && packet->floor < PSN_END;
}

static bool decode_stateless_data(const uint8_t *bytes, struct srd_packet *packet)
{
    packet->psn = get64(bytes + 16);
    decode_destination(bytes + 28, 0, packet);
    packet->address = get64(bytes + 40);
    packet->rkey = get32(bytes + 48);
    packet->cookie = get64(bytes + 56);
    if (packet->type == SRD_TYPE_STATELESS_READ)
        packet->extent = get32(bytes + 52);
    else
        packet->expires = get64(bytes + 64);
    return packet->psn < PSN_END && packet->extent <= SRD_MAX_SEND;
}

static bool decode_stateless(const uint8_t *bytes, struct srd_packet *packet)
{
    if (packet->type >= SRD_TYPE_PROBE) {
        packet->cookie = get64(bytes + 16);
        packet->clock = packet->type == SRD_TYPE_CLOCK ? get64(bytes + 24) : 0;
        return true;
    }
    if (packet->type != SRD_TYPE_STATELESS_REPLY)
        return decode_stateless_data(bytes, packet);
    packet->psn = get64(bytes + 16);
    packet->verdict = bytes[26];
    packet->hold_ns = get32(bytes + 28);
    packet->cookie = get64(bytes + 32);
    packet->clock = get64(bytes + 40);
    return packet->psn < PSN_END;
}

/* Returns false if a field is out of bounds, as the functions above do. */
static bool decode_fields(const uint8_t *bytes, struct srd_packet *packet)
{
    packet->service_port = get16(bytes + 6);
    if (packet->service_port == 0)
        return false;
    if (packet->type == SRD_TYPE_UD) {
        decode_destination(bytes + 16, bytes[4], packet);
        return true;
    }
    if (packet->type != SRD_TYPE_RESET && packet->type < SRD_TYPE_PROBE) {
        packet->path = bytes[24];
        packet->attempt = bytes[25];
    }
    if (packet->type == SRD_TYPE_OPEN) {
        packet->nonce = get64(bytes + 16);
        packet->extensions = get16(bytes + 40);
        packet->is_stateless = is_stateless_handshake(bytes);
        return true;
    }
    packet->token = get64(bytes + 8);
    if (packet->token == 0)
        return false;
    switch (packet->type) {
    case SRD_TYPE_RESET:
        return true;
    case SRD_TYPE_GRANT:
        return decode_grant(bytes, packet);
    case SRD_TYPE_ACK:
    case SRD_TYPE_RESPONSE:
        return decode_reply(bytes, packet);
    default:
        return packet->type < SRD_TYPE_STATELESS_WRITE ? decode_data(bytes, packet)
                                                       : decode_stateless(bytes, packet);
    }
}

static bool body_is_allowed(const uint8_t *bytes, const struct srd_packet *packet)
{
    if (packet->type == SRD_TYPE_ACK && packet->body_size % SRD_RANGE_SIZE != 0)
        return false;
    if (packet->type == SRD_TYPE_STATELESS_REPLY && bytes[26] != SRD_ACCEPTED)
        return packet->body_size == 0;
    if (packet->type == SRD_TYPE_RESPONSE && bytes[26] != SRD_ACCEPTED)
        return packet->body_size == 0;
    return packet->body_size <= layouts[packet->type].max_body;
}

/* Ranges must ascend without overlap, and agree with the header's verdict on its PSN. */
static bool ranges_are_valid(const struct srd_packet *ack)
{
    uint32_t lowest_allowed = 0;

    for (size_t i = 0; i < ack->body_size / SRD_RANGE_SIZE; i++) {
        struct srd_range range = srd_range_read(ack->body, i);
        bool covers_trigger =
            ack->psn >= ack->floor + range.first && ack->psn <= ack->floor + range.last;

        if (range.first < lowest_allowed || range.last < range.first)
            return false;
        if (covers_trigger && range.verdict != ack->verdict)
            return false;
        lowest_allowed = range.last + 1U;
    }
    return true;
}

enum srd_malformed srd_packet_decode(const uint8_t *datagram, size_t size,
                                     struct srd_packet *packet)
{
    if (size < COMMON_SIZE + CRC_SIZE)
        return SRD_MALFORMED_SHORT;
    if (datagram[0] != VERSION)
        return SRD_MALFORMED_VERSION;
    if (get16(datagram + 2) != size)
        return SRD_MALFORMED_LENGTH;
    size_t end = size - CRC_SIZE;
    uint8_t type = datagram[1];
    uint8_t hlen = datagram[5];

    if (get32(datagram + end) != crc32c(datagram, end))
        return SRD_MALFORMED_CRC;
    if (!is_known(type)) /* SRD-EXT-3 */
        return SRD_MALFORMED_TYPE;
    if (hlen < layouts[type].hlen || hlen > end)
        return SRD_MALFORMED_HLEN;
    /* SRD-EXT-2 */
    *packet = (struct srd_packet){.type = type, .body = datagram + hlen, .body_size = end - hlen};
    if (!body_is_allowed(datagram, packet))
        return SRD_MALFORMED_BODY;
    if (!decode_fields(datagram, packet))
        return SRD_MALFORMED_FIELD;
    if (type == SRD_TYPE_ACK && !ranges_are_valid(packet))
        return SRD_MALFORMED_RANGE;
    return SRD_WELL_FORMED;
}

/* Encoding */

/* These fields identify one transmission. `id` is the PSN or the nonce. */
static void encode_transmission(uint8_t *bytes, uint64_t id, const struct srd_packet *packet)
{
    put64(bytes + 16, id);
    bytes[24] = packet->path;
    bytes[25] = packet->attempt;
}

static void encode_destination(uint8_t *at, const struct srd_packet *packet)
{
    put16(at, packet->dest_qp);
    put16(at + 2, packet->src_qp);
    put32(at + 4, packet->qkey);
    put32(at + 8, packet->immediate);
}

static void encode_grant(uint8_t *bytes, const struct srd_packet *packet)
{
    encode_transmission(bytes, packet->nonce, packet);
    put16(bytes + 26, packet->window);
    put32(bytes + 28, packet->idle_ms);
    put64(bytes + 32, packet->psn);
    put32(bytes + 40, packet->capabilities);
    put16(bytes + 44, packet->max_packet);
    put16(bytes + 46, packet->ack_delay_us);
    if (!packet->is_stateless)
        return;
    put64(bytes + 48, packet->cookie);
    put64(bytes + 56, packet->clock);
}

static void encode_data(uint8_t *bytes, const struct srd_packet *packet)
{
    encode_transmission(bytes, packet->psn, packet);
    SRD_ASSERT(packet->psn - packet->floor <= UINT16_MAX);
    put16(bytes + 26, (uint16_t)(packet->psn - packet->floor));
    encode_destination(bytes + 28, packet);
    if (packet->type == SRD_TYPE_SEND)
        return;
    put64(bytes + 40, packet->address);
    put32(bytes + 48, packet->rkey);
    put32(bytes + 52, packet->extent);
}

static void encode_reply(uint8_t *bytes, const struct srd_packet *packet)
{
    encode_transmission(bytes, packet->psn, packet);
    bytes[26] = packet->verdict;
    put32(bytes + 28, packet->hold_ns);
    if (packet->type == SRD_TYPE_ACK)
        put64(bytes + 32, packet->floor);
    if (packet->flags & SRD_FLAG_COUNTED)
        put32(bytes + 40, packet->ce_count);
}

static void encode_stateless(uint8_t *bytes, const struct srd_packet *packet)
{
    if (packet->type >= SRD_TYPE_PROBE) {
        put64(bytes + 16, packet->cookie);
        if (packet->type == SRD_TYPE_CLOCK)
            put64(bytes + 24, packet->clock);
    } else if (packet->type == SRD_TYPE_STATELESS_REPLY) {
        encode_reply(bytes, packet);
        put64(bytes + 32, packet->cookie);
        put64(bytes + 40, packet->clock);
    } else {
        encode_transmission(bytes, packet->psn, packet);
        encode_destination(bytes + 28, packet);
        put64(bytes + 40, packet->address);
        put32(bytes + 48, packet->rkey);
        put32(bytes + 52, packet->extent);
        put64(bytes + 56, packet->cookie);
        if (packet->type == SRD_TYPE_STATELESS_WRITE)
            put64(bytes + 64, packet->expires);
    }
}

/* Writes the fields that follow the common header. */
static void encode_fields(uint8_t *datagram, const struct srd_packet *packet)
{
    switch (packet->type) {
    case SRD_TYPE_OPEN:
        encode_transmission(datagram, packet->nonce, packet);
        put16(datagram + 40, packet->extensions);
        break;
    case SRD_TYPE_GRANT:
        encode_grant(datagram, packet);
        break;
    case SRD_TYPE_RESET:
        break;
    case SRD_TYPE_ACK:
    case SRD_TYPE_RESPONSE:
        encode_reply(datagram, packet);
        break;
    case SRD_TYPE_SEND:
    case SRD_TYPE_WRITE:
    case SRD_TYPE_READ:
        encode_data(datagram, packet);
        break;
    case SRD_TYPE_UD:
        encode_destination(datagram + 16, packet);
        break;
    default:
        encode_stateless(datagram, packet);
    }
}

size_t srd_packet_encode(const struct srd_packet *packet, uint8_t *datagram)
{
    SRD_ASSERT(is_known(packet->type));
    SRD_ASSERT(packet->body_size <= layouts[packet->type].max_body);
    uint8_t hlen = srd_packet_hlen(packet);
    size_t end = hlen + packet->body_size;

    memset(datagram, 0, hlen); /* SRD-PKT-2 */
    datagram[0] = VERSION;
    datagram[1] = (uint8_t)packet->type;
    put16(datagram + 2, (uint16_t)(end + CRC_SIZE));
    datagram[4] = packet->flags;
    datagram[5] = hlen;
    put16(datagram + 6, packet->service_port);
    put64(datagram + 8, packet->token);
    encode_fields(datagram, packet);
    put32(datagram + end, crc32c(datagram, end));
    return end + CRC_SIZE;
}
