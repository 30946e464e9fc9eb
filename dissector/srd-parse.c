// SPDX-License-Identifier: GPL-2.0-or-later
#include "srd-parse.h"

#include <epan/crc32-tvb.h>
#include <wsutil/crc32.h>

enum {
    MIN_PACKET = SRD_COMMON_SIZE + SRD_CRC_SIZE,
    LENGTH_OFFSET = 2,
    LENGTH_END = 4,
    COUNTED_ACK_HLEN = 44,
    MAX_BODY = 8928,
    MIN_IDLE_MS = 200,
    MAX_IDLE_MS = 3600000,
    MIN_MAX_PACKET = 1232,
    MAX_WR_LENGTH = 1 << 30,
};

#define MAX_FIRST_PSN ((UINT64_C(1) << 62) - 1)
#define MAX_PSN ((UINT64_C(1) << 63) - 1)

const value_string srd_type_names[] = {
    {SRD_OPEN, "OPEN"},
    {SRD_GRANT, "GRANT"},
    {SRD_RESET, "RESET"},
    {SRD_ACK, "ACK"},
    {SRD_SEND, "SEND"},
    {SRD_WRITE, "WRITE"},
    {SRD_READ, "READ"},
    {SRD_RESPONSE, "RESPONSE"},
    {SRD_UD, "UD"},
    {SRD_STATELESS_WRITE, "STATELESS_WRITE"},
    {SRD_STATELESS_READ, "STATELESS_READ"},
    {SRD_STATELESS_REPLY, "STATELESS_REPLY"},
    {SRD_PROBE, "PROBE"},
    {SRD_CLOCK, "CLOCK"},
    {0, NULL},
};

const value_string srd_verdict_names[] = {
    {SRD_ACCEPTED, "accepted"},
    {SRD_BAD_RKEY, "bad_rkey"},
    {SRD_BAD_QP, "bad_qp"},
    {10, "rnr"},
    {SRD_TOO_SHORT, "too_short"},
    {14, "no_ah"},
    {18, "mismatch"},
    {SRD_EXPIRED, "expired"},
    {0, NULL},
};

const value_string srd_cause_names[] = {
    {SRD_CAUSE_SHORT, "short"},   {SRD_CAUSE_VERSION, "version"},
    {SRD_CAUSE_LENGTH, "length"}, {SRD_CAUSE_CRC, "crc"},
    {SRD_CAUSE_TYPE, "type"},     {SRD_CAUSE_HLEN, "hlen"},
    {SRD_CAUSE_BODY, "body"},     {SRD_CAUSE_FIELD, "field"},
    {SRD_CAUSE_RANGE, "range"},   {0, NULL},
};

// A layout is its fields in order, up to the first that does not end within `known_hlen`.
// So a SEND shares a WRITE's, a RESPONSE an ACK's, and a PROBE a CLOCK's.
static const srd_field_span_t common_layout[] = {
    {SRD_F_VERSION, 0, 1}, {SRD_F_TYPE, 1, 1},         {SRD_F_LENGTH, 2, 2}, {SRD_F_FLAGS, 4, 1},
    {SRD_F_HLEN, 5, 1},    {SRD_F_SERVICE_PORT, 6, 2}, {SRD_F_TOKEN, 8, 8},  {0},
};

static const srd_field_span_t open_layout[] = {
    {SRD_F_NONCE, 16, 8},
    {SRD_F_PATH, 24, 1},
    {SRD_F_ATTEMPT, 25, 1},
    {SRD_F_RESERVED, 26, 14},
    {SRD_F_EXTENSIONS, 40, 2},
    {SRD_F_RESERVED, 42, 6},
    {0},
};

static const srd_field_span_t grant_layout[] = {
    {SRD_F_NONCE, 16, 8},        {SRD_F_PATH, 24, 1},
    {SRD_F_ATTEMPT, 25, 1},      {SRD_F_WINDOW, 26, 2},
    {SRD_F_IDLE_MS, 28, 4},      {SRD_F_PSN, 32, 8},
    {SRD_F_CAPABILITIES, 40, 4}, {SRD_F_MAX_PACKET, 44, 2},
    {SRD_F_ACK_DELAY_US, 46, 2}, {0},
};

static const srd_field_span_t data_layout[] = {
    {SRD_F_PSN, 16, 8},     {SRD_F_PATH, 24, 1},   {SRD_F_ATTEMPT, 25, 1}, {SRD_F_LAG, 26, 2},
    {SRD_F_DEST_QP, 28, 2}, {SRD_F_SRC_QP, 30, 2}, {SRD_F_QKEY, 32, 4},    {SRD_F_IMMEDIATE, 36, 4},
    {SRD_F_ADDRESS, 40, 8}, {SRD_F_RKEY, 48, 4},   {SRD_F_EXTENT, 52, 4},  {0},
};

static const srd_field_span_t verdict_layout[] = {
    {SRD_F_PSN, 16, 8},     {SRD_F_PATH, 24, 1},     {SRD_F_ATTEMPT, 25, 1},
    {SRD_F_VERDICT, 26, 1}, {SRD_F_RESERVED, 27, 1}, {SRD_F_HOLD_NS, 28, 4},
    {SRD_F_FLOOR, 32, 8},   {SRD_F_CE_COUNT, 40, 4}, {0},
};

static const srd_field_span_t ud_layout[] = {
    {SRD_F_DEST_QP, 16, 2},
    {SRD_F_SRC_QP, 18, 2},
    {SRD_F_QKEY, 20, 4},
    {SRD_F_IMMEDIATE, 24, 4},
    {0},
};

static const srd_field_span_t stateless_data_layout[] = {
    {SRD_F_PSN, 16, 8},     {SRD_F_PATH, 24, 1},
    {SRD_F_ATTEMPT, 25, 1}, {SRD_F_RESERVED, 26, 2},
    {SRD_F_DEST_QP, 28, 2}, {SRD_F_SRC_QP, 30, 2},
    {SRD_F_QKEY, 32, 4},    {SRD_F_RESERVED, 36, 4},
    {SRD_F_ADDRESS, 40, 8}, {SRD_F_RKEY, 48, 4},
    {SRD_F_EXTENT, 52, 4},  {SRD_F_COOKIE, 56, 8},
    {SRD_F_EXPIRES, 64, 8}, {0},
};

static const srd_field_span_t stateless_reply_layout[] = {
    {SRD_F_PSN, 16, 8},     {SRD_F_PATH, 24, 1},     {SRD_F_ATTEMPT, 25, 1},
    {SRD_F_VERDICT, 26, 1}, {SRD_F_RESERVED, 27, 1}, {SRD_F_HOLD_NS, 28, 4},
    {SRD_F_COOKIE, 32, 8},  {SRD_F_CLOCK, 40, 8},    {0},
};

static const srd_field_span_t clock_layout[] = {{SRD_F_COOKIE, 16, 8}, {SRD_F_CLOCK, 24, 8}, {0}};

// What stateless RDMA adds to an OPEN or a GRANT.
static const srd_field_span_t stateless_handshake_layout[] = {
    {SRD_F_COOKIE, 48, 8}, {SRD_F_CLOCK, 56, 8}, {0}};

static const srd_field_span_t empty_layout[] = {{0}};

static const struct {
    const srd_field_span_t *layout;
    int hlen;
    int max_body;
} types[] = {
    [SRD_OPEN] = {open_layout, 48, 0},
    [SRD_GRANT] = {grant_layout, 48, 0},
    [SRD_RESET] = {empty_layout, 16, 0},
    [SRD_ACK] = {verdict_layout, 40, (SRD_MAX_RANGES * SRD_RANGE_SIZE)},
    [SRD_SEND] = {data_layout, 40, MAX_BODY},
    [SRD_WRITE] = {data_layout, 56, MAX_BODY},
    [SRD_READ] = {data_layout, 56, 0},
    [SRD_RESPONSE] = {verdict_layout, 32, MAX_BODY},
    [SRD_UD] = {ud_layout, 28, MAX_BODY},
    [SRD_STATELESS_WRITE] = {stateless_data_layout, 72, MAX_BODY},
    [SRD_STATELESS_READ] = {stateless_data_layout, 64, 0},
    [SRD_STATELESS_REPLY] = {stateless_reply_layout, 48, MAX_BODY},
    [SRD_PROBE] = {clock_layout, 24, 0},
    [SRD_CLOCK] = {clock_layout, 32, 0},
};

// The bounds that depend on no other field. A type of 0 stands for any that has the field.
static const struct {
    srd_type_t type;
    srd_field_t field;
    uint64_t min;
    uint64_t max;
    const char *fault;
} bounds[] = {
    {0, SRD_F_SERVICE_PORT, 1, UINT16_MAX, "service_port is 0"},
    {0, SRD_F_TOKEN, 1, UINT64_MAX, "token is 0"},
    {0, SRD_F_WINDOW, 1, SRD_MAX_WINDOW, "window is not from 1 to 32,768"},
    {0, SRD_F_IDLE_MS, MIN_IDLE_MS, MAX_IDLE_MS, "idle_ms is not from 200 to 3,600,000"},
    {SRD_GRANT, SRD_F_PSN, 0, MAX_FIRST_PSN, "the first psn is not below 2^62"},
    {0, SRD_F_PSN, 0, MAX_PSN, "psn is not below 2^63"},
    {0, SRD_F_FLOOR, 0, MAX_PSN, "floor is not below 2^63"},
    {0, SRD_F_MAX_PACKET, MIN_MAX_PACKET, UINT16_MAX, "max_packet is below 1,232"},
    {SRD_READ, SRD_F_EXTENT, 0, MAX_BODY, "extent is above 8,928"},
    {SRD_STATELESS_READ, SRD_F_EXTENT, 0, MAX_BODY, "extent is above 8,928"},
    {SRD_WRITE, SRD_F_EXTENT, 0, MAX_WR_LENGTH, "extent is above 2^30"},
};

int srd_header_size(srd_type_t type)
{
    return type < G_N_ELEMENTS(types) ? types[type].hlen : 0;
}

uint32_t srd_crc(tvbuff_t *tvb, int offset, int size)
{
    // Wireshark's routine leaves out the final XOR, and returns the bytes in SCTP's order.
    uint32_t crc =
        crc32c_tvb_offset_calculate(tvb, (unsigned)offset, (unsigned)size, CRC32C_PRELOAD);
    return ~GUINT32_SWAP_LE_BE(crc);
}

static uint64_t read_integer(tvbuff_t *tvb, int offset, int size)
{
    return tvb_get_bits64(tvb, (unsigned)offset * CHAR_BIT, size * CHAR_BIT, ENC_BIG_ENDIAN);
}

static bool is_zero(tvbuff_t *tvb, int offset, int size)
{
    for (int i = 0; i < size; i++) {
        if (read_integer(tvb, offset + i, 1) != 0) {
            return false;
        }
    }
    return true;
}

int srd_peek_length(tvbuff_t *tvb, int offset)
{
    if (!tvb_bytes_exist(tvb, offset, LENGTH_END) || read_integer(tvb, offset, 1) != SRD_VERSION) {
        return 0;
    }
    int length = tvb_get_ntohs(tvb, offset + LENGTH_OFFSET);
    return length >= MIN_PACKET ? length : 0;
}

bool srd_is_merged(tvbuff_t *tvb)
{
    int size = (int)tvb_reported_length(tvb);
    int offset = srd_peek_length(tvb, 0);
    if (offset == 0 || offset >= size) {
        return false;
    }
    while (size - offset >= MIN_PACKET) {
        if (!tvb_bytes_exist(tvb, offset, LENGTH_END)) {
            return true;
        }
        int length = srd_peek_length(tvb, offset);
        if (length == 0) {
            return false;
        }
        offset += length;
    }
    return offset == size;
}

// Keeps the cause that the specification lists first, so the checks can run in any order.
static void fail(srd_packet_t *packet, srd_cause_t cause, const char *fault)
{
    if (packet->cause == SRD_WELL_FORMED || cause < packet->cause) {
        packet->cause = cause;
        packet->fault = fault;
    }
}

static bool is_reserved(const srd_packet_t *packet, srd_field_t field)
{
    bool immediate = (packet->flags & SRD_FLAG_IMMEDIATE) != 0;
    switch (field) {
    case SRD_F_TOKEN:
        return packet->type == SRD_OPEN || packet->type == SRD_UD;
    case SRD_F_IMMEDIATE:
        return !immediate;
    case SRD_F_EXTENT:
        return !srd_is_read(packet) && !immediate;
    case SRD_F_COOKIE:
    case SRD_F_CLOCK:
        return packet->type == SRD_OPEN;
    default:
        return field == SRD_F_RESERVED;
    }
}

static void take_flags(srd_packet_t *packet)
{
    uint8_t flags = (uint8_t)packet->value[SRD_F_FLAGS];
    if (packet->type == SRD_ACK || packet->type == SRD_RESPONSE) {
        packet->allowed_flags = SRD_FLAG_MARKED;
    }
    if (packet->type == SRD_ACK && packet->value[SRD_F_HLEN] >= COUNTED_ACK_HLEN) {
        packet->allowed_flags |= SRD_FLAG_COUNTED;
    }
    if (packet->type == SRD_SEND || packet->type == SRD_WRITE || packet->type == SRD_UD) {
        packet->allowed_flags = SRD_FLAG_IMMEDIATE;
    }
    if (packet->type == SRD_WRITE && (flags & SRD_FLAG_IMMEDIATE) != 0) {
        packet->allowed_flags |= SRD_FLAG_UNSOLICITED;
    }
    packet->flags = flags & packet->allowed_flags;
    packet->reserved_set |= packet->flags != flags;
}

static void read_field(tvbuff_t *tvb, srd_field_span_t span, srd_packet_t *packet)
{
    if (is_reserved(packet, span.field)) {
        span.field = SRD_F_RESERVED;
        packet->reserved_set |= !is_zero(tvb, span.offset, span.size);
    } else {
        packet->value[span.field] = read_integer(tvb, span.offset, span.size);
        packet->present |= UINT64_C(1) << span.field;
    }
    packet->spans[packet->span_count++] = span;

    if (span.field == SRD_F_TYPE) {
        packet->type = (srd_type_t)packet->value[SRD_F_TYPE];
    }
}

static void read_fields(tvbuff_t *tvb, const srd_field_span_t *layout, int end,
                        srd_packet_t *packet)
{
    for (; layout->size != 0 && layout->offset + layout->size <= end; layout++) {
        read_field(tvb, *layout, packet);
    }
}

static void check_envelope(tvbuff_t *tvb, bool check_crc, srd_packet_t *packet)
{
    if (srd_has(packet, SRD_F_LENGTH) && (int)packet->value[SRD_F_LENGTH] != packet->size) {
        fail(packet, SRD_CAUSE_LENGTH, "length is not the size of the datagram");
    }
    if (check_crc && packet->cause == SRD_WELL_FORMED && packet->captured == packet->size) {
        int crc_offset = packet->size - SRD_CRC_SIZE;
        packet->crc = srd_crc(tvb, 0, crc_offset);
        packet->crc_checked = true;
        if (packet->crc != tvb_get_ntohl(tvb, crc_offset)) {
            fail(packet, SRD_CAUSE_CRC, "crc is wrong");
        }
    }
    if (srd_has(packet, SRD_F_TYPE) && srd_header_size(packet->type) == 0) {
        fail(packet, SRD_CAUSE_TYPE, "the type is unknown"); // SRD-EXT-3
    }
}

static void find_body(srd_packet_t *packet)
{
    int hlen = (int)packet->value[SRD_F_HLEN];
    int end = packet->size - SRD_CRC_SIZE;
    if (hlen < types[packet->type].hlen) {
        fail(packet, SRD_CAUSE_HLEN, "hlen is below that of the type");
        return;
    }
    if (hlen > end) {
        fail(packet, SRD_CAUSE_HLEN, "hlen leaves no room for the CRC");
        return;
    }
    packet->has_body = true;
    packet->body_offset = hlen; // SRD-EXT-2
    packet->body_size = end - hlen;

    if (packet->body_size > types[packet->type].max_body) {
        fail(packet, SRD_CAUSE_BODY, "the body is longer than the type allows");
    } else if (packet->type == SRD_ACK && packet->body_size % SRD_RANGE_SIZE != 0) {
        fail(packet, SRD_CAUSE_BODY, "the body is not a whole number of ranges");
    } else if (packet->type != SRD_ACK && packet->body_size > 0 &&
               packet->value[SRD_F_VERDICT] != SRD_ACCEPTED) {
        fail(packet, SRD_CAUSE_BODY,
             packet->type == SRD_RESPONSE ? "a RESPONSE that rejects has a body"
                                          : "a STATELESS_REPLY that does not accept has a body");
    }
}

static void check_fields(srd_packet_t *packet)
{
    const uint64_t *value = packet->value;
    for (size_t i = 0; i < G_N_ELEMENTS(bounds); i++) {
        srd_field_t field = bounds[i].field;
        bool applies = bounds[i].type == 0 || bounds[i].type == packet->type;
        if (applies && srd_has(packet, field) &&
            (value[field] < bounds[i].min || value[field] > bounds[i].max)) {
            fail(packet, SRD_CAUSE_FIELD, bounds[i].fault);
        }
    }
    if (value[SRD_F_LAG] > value[SRD_F_PSN]) {
        fail(packet, SRD_CAUSE_FIELD, "lag is above psn");
    }
    if (packet->type == SRD_WRITE && srd_has(packet, SRD_F_EXTENT) &&
        value[SRD_F_EXTENT] < (uint64_t)packet->body_size) {
        fail(packet, SRD_CAUSE_FIELD, "extent is below the length of the body");
    }
}

static void check_range(srd_packet_t *packet, int index)
{
    const srd_range_t *range = &packet->ranges[index];
    uint64_t trigger = packet->value[SRD_F_PSN];
    uint64_t floor = packet->value[SRD_F_FLOOR];
    if (range->last < range->first) {
        fail(packet, SRD_CAUSE_RANGE, "a range ends before it starts");
    } else if (index > 0 && range->first <= packet->ranges[index - 1].last) {
        fail(packet, SRD_CAUSE_RANGE, "the ranges overlap or descend");
    } else if (trigger >= floor + range->first && trigger <= floor + range->last &&
               range->verdict != packet->value[SRD_F_VERDICT]) {
        fail(packet, SRD_CAUSE_RANGE, "a range gives the trigger another verdict");
    }
}

static void read_ranges(tvbuff_t *tvb, int end, srd_packet_t *packet)
{
    int offset = packet->body_offset;
    while (offset + SRD_RANGE_SIZE <= end && packet->range_count < SRD_MAX_RANGES) {
        packet->ranges[packet->range_count] = (srd_range_t){
            .first = tvb_get_ntohs(tvb, offset),
            .last = tvb_get_ntohs(tvb, offset + SRD_RANGE_LAST_OFFSET),
            .verdict = (uint8_t)read_integer(tvb, offset + SRD_RANGE_VERDICT_OFFSET, 1),
        };
        packet->reserved_set |= tvb_get_ntoh24(tvb, offset + SRD_RANGE_RESERVED_OFFSET) != 0;
        check_range(packet, packet->range_count++);
        offset += SRD_RANGE_SIZE;
    }
}

void srd_parse(tvbuff_t *tvb, int size, bool check_crc, srd_packet_t *packet)
{
    *packet = (srd_packet_t){.size = size, .captured = MIN((int)tvb_captured_length(tvb), size)};
    if (size < MIN_PACKET) {
        fail(packet, SRD_CAUSE_SHORT, "the datagram has fewer than 20 bytes");
    }
    if (packet->captured > 0 && read_integer(tvb, 0, 1) != SRD_VERSION) {
        // The other bytes may mean anything in another version.
        read_field(tvb, common_layout[0], packet);
        fail(packet, SRD_CAUSE_VERSION, "the version is not 1");
        return;
    }
    read_fields(tvb, common_layout, packet->captured, packet);
    take_flags(packet);
    check_envelope(tvb, check_crc, packet);

    int hlen =
        (packet->flags & SRD_FLAG_COUNTED) != 0 ? COUNTED_ACK_HLEN : srd_header_size(packet->type);
    packet->known_hlen = hlen;
    if (hlen == 0 || !srd_has(packet, SRD_F_HLEN)) {
        return;
    }
    int end = MIN(packet->captured, size - SRD_CRC_SIZE);
    read_fields(tvb, types[packet->type].layout, MIN(hlen, end), packet);
    if (srd_is_stateless_handshake(packet)) {
        packet->known_hlen = SRD_STATELESS_HANDSHAKE_HLEN;
        read_fields(tvb, stateless_handshake_layout, end, packet);
    }
    packet->whole_header = packet->known_hlen <= end;
    find_body(packet);
    check_fields(packet);
    if (packet->type == SRD_ACK && packet->has_body) {
        read_ranges(tvb, end, packet);
    }
}
