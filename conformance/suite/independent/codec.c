#include "codec.h"

#include <glib.h>
#include <isa-l/crc.h>
#include <string.h>

enum {
    VERSION = 1,
    AT_VERSION = 0,
    AT_TYPE = 1,
    AT_LENGTH = 2,
    AT_HLEN = 5,
    AT_CE_COUNT = 40,
    COMMON_HLEN = 16,
    COUNTED_HLEN = 44,
    CRC_SIZE = 4,
    RANGE_SIZE = 8,
    IDLE_MS_LEAST = 200,
    IDLE_MS_GREATEST = 3600000,
};

enum {
    IN_OPEN = 1 << PACKET_OPEN,
    IN_GRANT = 1 << PACKET_GRANT,
    IN_ACK = 1 << PACKET_ACK,
    IN_UD = 1 << PACKET_UD,
    IN_HANDSHAKE = IN_OPEN | IN_GRANT,
    IN_RDMA = 1 << PACKET_WRITE | 1 << PACKET_READ,
    IN_DATA = IN_RDMA | 1 << PACKET_SEND,
    IN_VERDICT = IN_ACK | 1 << PACKET_RESPONSE,
    IN_CONTEXT = IN_GRANT | 1 << PACKET_RESET | IN_DATA | IN_VERDICT,
    IN_ALL = IN_CONTEXT | IN_OPEN | IN_UD,
};

struct field {
    unsigned types;
    size_t at;
    size_t size;
    size_t member;
};

#define MEMBER(name) offsetof(struct packet, name)

static const struct field fields[] = {
    {IN_ALL, 4, 1, MEMBER(flags)},
    {IN_ALL, 6, 2, MEMBER(service_port)},
    {IN_CONTEXT, 8, 8, MEMBER(token)},
    {IN_HANDSHAKE, 16, 8, MEMBER(nonce)},
    {IN_DATA | IN_VERDICT, 16, 8, MEMBER(psn)},
    {IN_HANDSHAKE | IN_DATA | IN_VERDICT, 24, 1, MEMBER(path)},
    {IN_HANDSHAKE | IN_DATA | IN_VERDICT, 25, 1, MEMBER(attempt)},
    {IN_GRANT, 26, 2, MEMBER(window)},
    {IN_GRANT, 28, 4, MEMBER(idle_ms)},
    {IN_GRANT, 32, 8, MEMBER(psn)},
    {IN_HANDSHAKE, 40, 2, MEMBER(extensions)},
    {IN_GRANT, 42, 2, MEMBER(offers)},
    {IN_GRANT, 44, 2, MEMBER(max_packet)},
    {IN_GRANT, 46, 2, MEMBER(ack_delay_us)},
    {IN_DATA, 26, 2, MEMBER(lag)},
    {IN_DATA, 28, 2, MEMBER(dest_qp)},
    {IN_DATA, 30, 2, MEMBER(src_qp)},
    {IN_DATA, 32, 4, MEMBER(qkey)},
    {IN_DATA, 36, 4, MEMBER(immediate)},
    {IN_RDMA, 40, 8, MEMBER(address)},
    {IN_RDMA, 48, 4, MEMBER(rkey)},
    {IN_RDMA, 52, 4, MEMBER(extent)},
    {IN_VERDICT, 26, 1, MEMBER(verdict)},
    {IN_VERDICT, 28, 4, MEMBER(hold_ns)},
    {IN_ACK, 32, 8, MEMBER(floor)},
    {IN_UD, 16, 2, MEMBER(dest_qp)},
    {IN_UD, 18, 2, MEMBER(src_qp)},
    {IN_UD, 20, 4, MEMBER(qkey)},
    {IN_UD, 24, 4, MEMBER(immediate)},
};

static const struct {
    size_t hlen;
    size_t greatest_body;
    uint64_t flags;
} layouts[] = {
    [PACKET_OPEN] = {48, 0, 0},
    [PACKET_GRANT] = {48, 0, 0},
    [PACKET_RESET] = {COMMON_HLEN, 0, 0},
    [PACKET_ACK] = {40, (size_t)RANGES_GREATEST *RANGE_SIZE, FLAG_MARKED | FLAG_COUNTED},
    [PACKET_SEND] = {40, BODY_GREATEST, FLAG_IMMEDIATE},
    [PACKET_WRITE] = {56, BODY_GREATEST, FLAG_IMMEDIATE | FLAG_UNSOLICITED},
    [PACKET_READ] = {56, 0, 0},
    [PACKET_RESPONSE] = {32, BODY_GREATEST, FLAG_MARKED},
    [PACKET_UD] = {28, BODY_GREATEST, FLAG_IMMEDIATE},
};

static uint64_t get_number(const uint8_t *bytes, size_t size)
{
    uint64_t value = 0;

    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[i];
    return value;
}

static void put_number(uint8_t *bytes, size_t size, uint64_t value)
{
    for (size_t i = size; i > 0; i--) {
        bytes[i - 1] = (uint8_t)value;
        value >>= 8;
    }
}

uint32_t checksum(const uint8_t *bytes, size_t size)
{
    return ~crc32_iscsi((uint8_t *)bytes, (int)size, UINT32_MAX);
}

size_t packet_overhead(enum packet_type type)
{
    return layouts[type].hlen + CRC_SIZE;
}

/* The causes from `short` to `hlen`. */
static bool is_framed(const uint8_t *bytes, size_t size)
{
    if (size < COMMON_HLEN + CRC_SIZE)
        return false;
    if (bytes[AT_VERSION] != VERSION)
        return false;
    if (get_number(bytes + AT_LENGTH, 2) != size)
        return false;
    if (get_number(bytes + size - CRC_SIZE, CRC_SIZE) != checksum(bytes, size - CRC_SIZE))
        return false;
    if (bytes[AT_TYPE] < PACKET_OPEN || bytes[AT_TYPE] > PACKET_UD) /* SRD-EXT-3 */
        return false;
    return bytes[AT_HLEN] >= layouts[bytes[AT_TYPE]].hlen && bytes[AT_HLEN] <= size - CRC_SIZE;
}

static bool has_valid_body(const struct packet *packet)
{
    if (packet->body_size > layouts[packet->type].greatest_body)
        return false;
    if (packet->type == PACKET_RESPONSE && packet->verdict != STATUS_SUCCESS)
        return packet->body_size == 0;
    return packet->type != PACKET_ACK || packet->body_size % RANGE_SIZE == 0;
}

static bool has_valid_terms(const struct packet *grant)
{
    if (grant->window < 1 || grant->window > WINDOW_GREATEST)
        return false;
    if (grant->idle_ms < IDLE_MS_LEAST || grant->idle_ms > IDLE_MS_GREATEST)
        return false;
    return grant->psn < FIRST_PSN_LIMIT && grant->max_packet >= MAX_PACKET_LEAST;
}

/* A field that the type lacks is 0. */
static bool has_valid_fields(const struct packet *packet)
{
    if (packet->service_port == 0)
        return false;
    if (packet->token == 0 && (IN_CONTEXT & 1U << packet->type))
        return false;
    if (packet->psn >= PSN_LIMIT || packet->floor >= PSN_LIMIT)
        return false;
    if (packet->lag > packet->psn)
        return false;
    if (packet->type == PACKET_GRANT)
        return has_valid_terms(packet);
    if (packet->type == PACKET_READ)
        return packet->extent <= BODY_GREATEST;
    if (packet->type == PACKET_WRITE && (packet->flags & FLAG_IMMEDIATE))
        return packet->extent >= packet->body_size && packet->extent <= RDMA_GREATEST;
    return true;
}

static bool decode_ranges(struct packet *ack)
{
    ack->range_count = ack->body_size / RANGE_SIZE;
    for (size_t i = 0; i < ack->range_count; i++) {
        const uint8_t *bytes = ack->body + i * RANGE_SIZE;
        struct range range = {(uint16_t)get_number(bytes, 2), (uint16_t)get_number(bytes + 2, 2),
                              bytes[4]};
        bool has_trigger =
            ack->psn >= ack->floor + range.first && ack->psn <= ack->floor + range.last;

        if (range.last < range.first)
            return false;
        if (i > 0 && range.first <= ack->ranges[i - 1].last)
            return false;
        if (has_trigger && range.verdict != ack->verdict)
            return false;
        ack->ranges[i] = range;
    }
    return true;
}

/* SRD-EXT-1 */
static void clear_reserved_flags(struct packet *packet, size_t hlen)
{
    packet->flags &= layouts[packet->type].flags;
    if (!(packet->flags & FLAG_IMMEDIATE))
        packet->flags &= ~(uint64_t)FLAG_UNSOLICITED;
    if (hlen < COUNTED_HLEN)
        packet->flags &= ~(uint64_t)FLAG_COUNTED;
}

bool packet_decode(struct packet *packet, struct range ranges[RANGES_GREATEST],
                   const uint8_t *bytes, size_t size)
{
    if (!is_framed(bytes, size))
        return false;

    size_t hlen = bytes[AT_HLEN];

    *packet = (struct packet){.type = bytes[AT_TYPE], .ranges = ranges};
    packet->body = bytes + hlen; /* SRD-EXT-2 */
    packet->body_size = size - hlen - CRC_SIZE;
    for (const struct field *field = fields; field < fields + G_N_ELEMENTS(fields); field++)
        if (field->types & 1U << packet->type)
            G_STRUCT_MEMBER(uint64_t, packet, field->member) =
                get_number(bytes + field->at, field->size);
    clear_reserved_flags(packet, hlen);
    if (packet->flags & FLAG_COUNTED)
        packet->ce_count = get_number(bytes + AT_CE_COUNT, 4);
    if (!has_valid_body(packet) || !has_valid_fields(packet))
        return false;
    return packet->type != PACKET_ACK || decode_ranges(packet);
}

static size_t encode_body(const struct packet *packet, uint8_t *body)
{
    if (packet->body_size > 0) {
        memcpy(body, packet->body, packet->body_size);
        return packet->body_size;
    }
    memset(body, 0, packet->range_count * RANGE_SIZE);
    for (size_t i = 0; i < packet->range_count; i++) {
        uint8_t *range = body + i * RANGE_SIZE;

        put_number(range, 2, packet->ranges[i].first);
        put_number(range + 2, 2, packet->ranges[i].last);
        range[4] = packet->ranges[i].verdict;
    }
    return packet->range_count * RANGE_SIZE;
}

size_t packet_encode(const struct packet *packet, uint8_t bytes[PACKET_GREATEST])
{
    bool is_counted = packet->flags & FLAG_COUNTED;
    size_t hlen = is_counted ? COUNTED_HLEN : layouts[packet->type].hlen;
    size_t end = hlen + encode_body(packet, bytes + hlen);

    memset(bytes, 0, hlen); /* SRD-PKT-2 */
    bytes[AT_VERSION] = VERSION;
    bytes[AT_TYPE] = (uint8_t)packet->type;
    bytes[AT_HLEN] = (uint8_t)hlen;
    put_number(bytes + AT_LENGTH, 2, end + CRC_SIZE);
    for (const struct field *field = fields; field < fields + G_N_ELEMENTS(fields); field++)
        if (field->types & 1U << packet->type)
            put_number(bytes + field->at, field->size,
                       G_STRUCT_MEMBER(uint64_t, packet, field->member));
    if (is_counted)
        put_number(bytes + AT_CE_COUNT, 4, packet->ce_count);
    put_number(bytes + end, CRC_SIZE, checksum(bytes, end));
    return end + CRC_SIZE;
}
