/* The table of each type's fields, and the code that reads and writes a header by it. */
#include "layout.h"

static const struct {
    const char *name;
    unsigned width;
} fields[WIRE_FIELD_END] = {
    [F_VERSION] = {"version", 1},
    [F_TYPE] = {"type", 1},
    [F_LENGTH] = {"length", 2},
    [F_FLAGS] = {"flags", 1},
    [F_HLEN] = {"hlen", 1},
    [F_SERVICE_PORT] = {"service_port", 2},
    [F_TOKEN] = {"token", 8},
    [F_NONCE] = {"nonce", 8},
    [F_PSN] = {"psn", 8},
    [F_PATH] = {"path", 1},
    [F_ATTEMPT] = {"attempt", 1},
    [F_LAG] = {"lag", 2},
    [F_FLOOR] = {"floor", 8},
    [F_VERDICT] = {"verdict", 1},
    [F_HOLD_NS] = {"hold_ns", 4},
    [F_WINDOW] = {"window", 2},
    [F_IDLE_MS] = {"idle_ms", 4},
    [F_CAPABILITIES] = {"capabilities", 4},
    [F_MAX_PACKET] = {"max_packet", 2},
    [F_ACK_DELAY_US] = {"ack_delay_us", 2},
    [F_DEST_QP] = {"dest_qp", 2},
    [F_SRC_QP] = {"src_qp", 2},
    [F_QKEY] = {"qkey", 4},
    [F_IMMEDIATE] = {"immediate", 4},
    [F_ADDRESS] = {"address", 8},
    [F_RKEY] = {"rkey", 4},
    [F_EXTENT] = {"extent", 4},
    [F_EXTENSIONS] = {"extensions", 2},
    [F_CE_COUNT] = {"ce_count", WIRE_CE_COUNT_SIZE},
    [F_COOKIE] = {"cookie", 8},
    [F_CLOCK] = {"clock", 8},
    [F_EXPIRES] = {"expires", 8},
};

static const struct field_position {
    unsigned field;
    unsigned offset;
    unsigned types;
} positions[] = {
    {F_VERSION, 0, EVERY},
    {F_TYPE, 1, EVERY},
    {F_LENGTH, 2, EVERY},
    {F_FLAGS, 4, EVERY},
    {F_HLEN, 5, EVERY},
    {F_SERVICE_PORT, 6, EVERY},
    {F_TOKEN, 8, EVERY},
    {F_NONCE, 16, HANDSHAKE},
    {F_PSN, 16, NUMBERED},
    {F_PATH, 24, HANDSHAKE | NUMBERED},
    {F_ATTEMPT, 25, HANDSHAKE | NUMBERED},
    {F_EXTENSIONS, 40, OF(OPEN)},
    {F_WINDOW, 26, OF(GRANT)},
    {F_IDLE_MS, 28, OF(GRANT)},
    {F_PSN, 32, OF(GRANT)},
    {F_CAPABILITIES, 40, OF(GRANT)},
    {F_MAX_PACKET, 44, OF(GRANT)},
    {F_ACK_DELAY_US, 46, OF(GRANT)},
    {F_LAG, 26, DATA},
    {F_DEST_QP, 28, DATA | STATELESS_DATA},
    {F_SRC_QP, 30, DATA | STATELESS_DATA},
    {F_QKEY, 32, DATA | STATELESS_DATA},
    {F_IMMEDIATE, 36, DATA},
    {F_ADDRESS, 40, RDMA | STATELESS_DATA},
    {F_RKEY, 48, RDMA | STATELESS_DATA},
    {F_EXTENT, 52, RDMA | OF(STATELESS_READ)},
    {F_VERDICT, 26, ANSWER | OF(STATELESS_REPLY)},
    {F_HOLD_NS, 28, ANSWER | OF(STATELESS_REPLY)},
    {F_FLOOR, 32, OF(ACK)},
    {F_DEST_QP, 16, OF(UD)},
    {F_SRC_QP, 18, OF(UD)},
    {F_QKEY, 20, OF(UD)},
    {F_IMMEDIATE, 24, OF(UD)},
    {F_COOKIE, 56, STATELESS_DATA},
    {F_EXPIRES, 64, OF(STATELESS_WRITE)},
    {F_COOKIE, 32, OF(STATELESS_REPLY)},
    {F_CLOCK, 40, OF(STATELESS_REPLY)},
    {F_COOKIE, 16, OF(PROBE) | OF(CLOCK)},
    {F_CLOCK, 24, OF(CLOCK)},
};

static const unsigned header_sizes[WIRE_TYPE_END] = {
    [WIRE_OPEN] = 48,
    [WIRE_GRANT] = 48,
    [WIRE_RESET] = 16,
    [WIRE_ACK] = 40,
    [WIRE_SEND] = 40,
    [WIRE_WRITE] = 56,
    [WIRE_READ] = 56,
    [WIRE_RESPONSE] = 32,
    [WIRE_UD] = 28,
    [WIRE_STATELESS_WRITE] = 72,
    [WIRE_STATELESS_READ] = 64,
    [WIRE_STATELESS_REPLY] = 48,
    [WIRE_PROBE] = 24,
    [WIRE_CLOCK] = 32,
};

bool wire_is_type(uint64_t number)
{
    return number < WIRE_TYPE_END && header_sizes[number] > 0;
}

enum wire_type wire_plain_type(enum wire_type type)
{
    if (is_one_of(type, STATELESS_DATA))
        return type == WIRE_STATELESS_WRITE ? WIRE_WRITE : WIRE_READ;
    return type == WIRE_STATELESS_REPLY ? WIRE_RESPONSE : type;
}

bool wire_is_stateless(enum wire_type type)
{
    return is_one_of(type, STATELESS);
}

bool wire_is_request(enum wire_type type)
{
    return is_one_of(type, REQUEST);
}

bool wire_is_data(enum wire_type type)
{
    return is_one_of(type, DATA | STATELESS_DATA);
}

bool wire_is_reply(enum wire_type type)
{
    return is_one_of(type, ANSWER | OF(GRANT) | OF(RESET) | OF(STATELESS_REPLY) | OF(CLOCK));
}

size_t wire_header_size(enum wire_type type)
{
    return header_sizes[type];
}

bool wire_has_field(enum wire_type type, unsigned field)
{
    for (size_t i = 0; i < G_N_ELEMENTS(positions); i++) {
        if (positions[i].field == field && is_one_of(type, positions[i].types))
            return true;
    }
    if (type == WIRE_GRANT)
        return field == F_COOKIE || field == F_CLOCK;
    return (field == F_FLOOR && is_one_of(type, DATA)) || (field == F_CE_COUNT && type == WIRE_ACK);
}

uint64_t wire_field_max(unsigned field)
{
    return UINT64_MAX >> (64 - 8 * fields[field].width);
}

const char *wire_field_name(unsigned field)
{
    return fields[field].name;
}

uint64_t wire_room(enum wire_type type, uint64_t max_packet)
{
    return MIN(WIRE_MAX_BODY, max_packet - header_sizes[type] - WIRE_CRC_SIZE);
}

bool wire_peek(struct srdlab_bytes start, size_t size, enum wire_type type,
               struct wire_packet *packet)
{
    uint64_t *f = packet->f;

    if (!wire_is_type(type) || start.size < header_sizes[type] ||
        size < header_sizes[type] + WIRE_CRC_SIZE)
        return false;
    size_t end = MIN(start.size, size - WIRE_CRC_SIZE);

    *packet = (struct wire_packet){.type = type};
#pragma GCC unroll 64 /* which turns the table into plain code */
    for (const struct field_position *position = positions;
         position < positions + G_N_ELEMENTS(positions); position++) {
        if (is_one_of(type, position->types))
            f[position->field] = load(start.data + position->offset, fields[position->field].width);
    }
    size_t body_at = CLAMP(f[F_HLEN], header_sizes[type], end);

    packet->body = (struct srdlab_bytes){start.data + body_at, end - body_at};
    if (is_one_of(type, DATA))
        f[F_FLOOR] = f[F_PSN] - f[F_LAG];
    if (has_ce_count(type, f[F_FLAGS], body_at))
        f[F_CE_COUNT] = load(start.data + CE_COUNT_AT, WIRE_CE_COUNT_SIZE);
    if (type == WIRE_GRANT && wire_is_stateless_handshake(packet) &&
        body_at >= WIRE_STATELESS_HANDSHAKE) {
        f[F_COOKIE] = load(start.data + GRANT_COOKIE_AT, fields[F_COOKIE].width);
        f[F_CLOCK] = load(start.data + GRANT_CLOCK_AT, fields[F_CLOCK].width);
    }
    return true;
}

void wire_peek_common(struct srdlab_bytes datagram, struct wire_packet *packet)
{
    wire_peek(datagram, datagram.size, WIRE_RESET, packet); /* which has no other fields */
}

void layout_write_header(const struct wire_packet *packet, uint8_t *header)
{
#pragma GCC unroll 64
    for (const struct field_position *position = positions;
         position < positions + G_N_ELEMENTS(positions); position++) {
        if (is_one_of(packet->type, position->types))
            store(header + position->offset, fields[position->field].width,
                  packet->f[position->field]);
    }
}

bool wire_has_longer_header(const struct wire_packet *packet)
{
    return packet->f[F_HLEN] > header_sizes[packet->type];
}

struct srdlab_bytes wire_ce_count_bytes(const struct wire_packet *packet,
                                        uint8_t room[WIRE_CE_COUNT_SIZE])
{
    bool is_counted = packet->type == WIRE_ACK && packet->f[F_FLAGS] & WIRE_COUNTED;

    store(room, WIRE_CE_COUNT_SIZE, packet->f[F_CE_COUNT]);
    return (struct srdlab_bytes){room, is_counted ? WIRE_CE_COUNT_SIZE : 0};
}

struct srdlab_bytes wire_extra_bytes(const struct wire_packet *packet, uint8_t room[WIRE_MAX_EXTRA])
{
    if (!wire_is_stateless_handshake(packet))
        return wire_ce_count_bytes(packet, room);
    store(room, fields[F_COOKIE].width, packet->f[F_COOKIE]);
    store(room + GRANT_CLOCK_AT - GRANT_COOKIE_AT, fields[F_CLOCK].width, packet->f[F_CLOCK]);
    return (struct srdlab_bytes){room, WIRE_MAX_EXTRA};
}
