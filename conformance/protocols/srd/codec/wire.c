#include "wire.h"

#include <isa-l/crc.h>
#include <isa-l/crc64.h>
#include <string.h>

#define OF(type) (1U << WIRE_##type)
#define EVERY (~0U)
#define DATA (OF(SEND) | OF(WRITE) | OF(READ))
#define RDMA (OF(WRITE) | OF(READ))
#define ANSWER (OF(ACK) | OF(RESPONSE))
#define HANDSHAKE (OF(OPEN) | OF(GRANT))
#define STATELESS_DATA (OF(STATELESS_WRITE) | OF(STATELESS_READ))
#define REQUEST (STATELESS_DATA | OF(PROBE))
#define STATELESS (REQUEST | OF(STATELESS_REPLY) | OF(CLOCK))
#define NUMBERED (DATA | ANSWER | STATELESS_DATA | OF(STATELESS_REPLY))

enum {
    TYPE_AT = 1,
    LENGTH_AT = 2,
    FLAGS_AT = 4,
    HLEN_AT = 5,
    CE_COUNT_AT = 40,
    GRANT_COOKIE_AT = 48,
    GRANT_CLOCK_AT = 56,
    CE_COUNT_END = CE_COUNT_AT + WIRE_CE_COUNT_SIZE,
};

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

static bool is_one_of(enum wire_type type, unsigned types)
{
    return types >> type & 1;
}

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

bool wire_verdict_is_known(uint64_t verdict)
{
    return verdict == WIRE_ACCEPTED || verdict == STATUS_BAD_RKEY || verdict == STATUS_BAD_QP ||
           verdict == STATUS_RNR || verdict == STATUS_TOO_SHORT || verdict == STATUS_NO_AH ||
           verdict == STATUS_MISMATCH;
}

static inline uint64_t load(const uint8_t *at, unsigned width)
{
    uint64_t value = 0;

    memcpy(&value, at, width);
    return GUINT64_FROM_BE(value) >> (64 - 8 * width);
}

static inline void store(uint8_t *at, unsigned width, uint64_t value)
{
    value = GUINT64_TO_BE(value << (64 - 8 * width));
    memcpy(at, &value, width);
}

uint32_t wire_crc_of(struct srdlab_bytes bytes)
{
    return ~crc32_iscsi((uint8_t *)bytes.data, (int)bytes.size, UINT32_MAX);
}

uint32_t wire_crc_computed(struct srdlab_bytes datagram)
{
    return wire_crc_of((struct srdlab_bytes){datagram.data, datagram.size - WIRE_CRC_SIZE});
}

uint32_t wire_crc_stored(struct srdlab_bytes datagram)
{
    return (uint32_t)load(datagram.data + datagram.size - WIRE_CRC_SIZE, WIRE_CRC_SIZE);
}

uint64_t wire_content_digest(const struct wire_packet *data)
{
    const uint64_t *f = data->f;
    const uint64_t numbers[] = {
        f[F_TYPE],      f[F_FLAGS],   f[F_DEST_QP], f[F_SRC_QP], f[F_QKEY],
        f[F_IMMEDIATE], f[F_ADDRESS], f[F_RKEY],    f[F_EXTENT], data->body.size,
    };
    uint64_t digest = crc64_ecma_refl(0, (const uint8_t *)numbers, sizeof numbers);

    return data->body.size > 0 ? crc64_ecma_refl(digest, data->body.data, data->body.size) : digest;
}

uint64_t wire_data_size(const struct wire_packet *data)
{
    const uint64_t *f = data->f;

    return wire_plain_type(data->type) == WIRE_READ ? f[F_EXTENT]
                                                    : f[F_LENGTH] - f[F_HLEN] - WIRE_CRC_SIZE;
}

bool wire_grants_are_equal(const struct wire_packet *a, const struct wire_packet *b)
{
    static const unsigned granted[] = {
        F_TOKEN, F_PSN, F_WINDOW, F_IDLE_MS, F_CAPABILITIES, F_MAX_PACKET, F_ACK_DELAY_US,
    };

    for (size_t i = 0; i < G_N_ELEMENTS(granted); i++) {
        if (a->f[granted[i]] != b->f[granted[i]])
            return false;
    }
    return true;
}

bool wire_grant_matches_timers(const struct wire_packet *grant, const struct srdlab_timers *timers)
{
    return grant->f[F_IDLE_MS] == timers->idle / MILLISECOND &&
           grant->f[F_ACK_DELAY_US] == (timers->ack_delay + MICROSECOND - 1) / MICROSECOND;
}

size_t wire_range_count(const struct wire_packet *ack)
{
    return ack->type == WIRE_ACK ? ack->body.size / WIRE_RANGE_SIZE : 0;
}

struct wire_range wire_range_at(const struct wire_packet *ack, size_t index)
{
    const uint8_t *at = ack->body.data + index * WIRE_RANGE_SIZE;

    return (struct wire_range){ack->f[F_FLOOR] + load(at, 2), ack->f[F_FLOOR] + load(at + 2, 2),
                               at[4]};
}

bool wire_range_append(GByteArray *body, uint64_t floor, struct wire_range range)
{
    uint8_t bytes[WIRE_RANGE_SIZE] = {0};

    if (range.first - floor > UINT16_MAX || range.last - floor > UINT16_MAX)
        return false;
    store(bytes, 2, range.first - floor);
    store(bytes + 2, 2, range.last - floor);
    store(bytes + 4, 1, range.verdict);
    g_byte_array_append(body, bytes, sizeof bytes);
    return true;
}

bool wire_verdict_for(const struct wire_packet *reply, uint64_t psn, uint64_t *verdict)
{
    for (size_t i = 0; i < wire_range_count(reply); i++) {
        struct wire_range range = wire_range_at(reply, i);

        if (psn >= range.first && psn <= range.last) {
            *verdict = range.verdict;
            return true;
        }
    }
    *verdict = reply->f[F_VERDICT];
    return reply->f[F_PSN] == psn;
}

static bool has_ce_count(uint64_t type, uint64_t flags, uint64_t hlen)
{
    return type == WIRE_ACK && flags & WIRE_COUNTED && hlen >= CE_COUNT_END;
}

/* Those that are not reserved in this packet. */
static uint64_t meaningful_flags(const struct wire_packet *packet)
{
    const uint64_t *f = packet->f;

    if (is_one_of(packet->type, ANSWER))
        return WIRE_MARKED | (has_ce_count(packet->type, f[F_FLAGS], f[F_HLEN]) ? WIRE_COUNTED : 0);
    if (!is_one_of(packet->type, OF(SEND) | OF(WRITE) | OF(UD)) || !(f[F_FLAGS] & WIRE_IMMEDIATE))
        return 0;
    return WIRE_IMMEDIATE | (packet->type == WIRE_WRITE ? WIRE_UNSOLICITED : 0);
}

static void clear_reserved(struct wire_packet *packet)
{
    uint64_t *f = packet->f;

    f[F_FLAGS] &= meaningful_flags(packet);
    bool immediate = f[F_FLAGS] & WIRE_IMMEDIATE;

    if (!immediate)
        f[F_IMMEDIATE] = 0;
    if (packet->type == WIRE_WRITE && !immediate)
        f[F_EXTENT] = 0;
    if (is_one_of(packet->type, OF(OPEN) | OF(UD)))
        f[F_TOKEN] = 0;
}

static bool body_fits(const struct wire_packet *packet)
{
    size_t size = packet->f[F_LENGTH] - packet->f[F_HLEN] - WIRE_CRC_SIZE;

    if (packet->type == WIRE_ACK)
        return size % WIRE_RANGE_SIZE == 0 && size / WIRE_RANGE_SIZE <= WIRE_MAX_RANGES;
    if (is_one_of(packet->type,
                  HANDSHAKE | OF(RESET) | OF(READ) | OF(STATELESS_READ) | OF(PROBE) | OF(CLOCK)) ||
        packet->f[F_VERDICT])
        return size == 0;
    return size <= WIRE_MAX_BODY;
}

static bool fields_fit(const struct wire_packet *packet)
{
    const uint64_t *f = packet->f;

    if (f[F_SERVICE_PORT] == 0 || f[F_LAG] > f[F_PSN] || f[F_PSN] >> 63 || f[F_FLOOR] >> 63)
        return false;
    if (f[F_TOKEN] == 0 && !is_one_of(packet->type, OF(OPEN) | OF(UD)))
        return false;
    if (packet->type == WIRE_GRANT)
        return f[F_WINDOW] >= 1 && f[F_WINDOW] <= WIRE_MAX_WINDOW && f[F_IDLE_MS] >= 200 &&
               f[F_IDLE_MS] <= 3600000 && f[F_PSN] >> 62 == 0 && f[F_MAX_PACKET] >= 1232;
    if (packet->type == WIRE_WRITE && f[F_FLAGS])
        return f[F_EXTENT] >= packet->body.size && f[F_EXTENT] <= 1U << 30;
    return f[F_EXTENT] <= WIRE_MAX_BODY;
}

static bool ranges_fit(const struct wire_packet *packet)
{
    uint64_t verdict;

    for (size_t i = 0; i < wire_range_count(packet); i++) {
        struct wire_range range = wire_range_at(packet, i);

        if (range.last < range.first || (i > 0 && range.first <= wire_range_at(packet, i - 1).last))
            return false;
    }
    wire_verdict_for(packet, packet->f[F_PSN], &verdict);
    return verdict == packet->f[F_VERDICT];
}

size_t wire_claimed_length(struct srdlab_bytes start)
{
    size_t length =
        start.size > HLEN_AT && start.data[0] == 1 ? load(start.data + LENGTH_AT, 2) : 0;

    return length >= WIRE_SMALLEST ? length : 0;
}

bool wire_looks_like_srd(struct srdlab_bytes start, size_t size)
{
    if (size == 0 || wire_claimed_length(start) != size || !wire_is_type(start.data[TYPE_AT]))
        return false;
    unsigned type = start.data[TYPE_AT];
    unsigned hlen = start.data[HLEN_AT];
    unsigned usual =
        has_ce_count(type, start.data[FLAGS_AT], hlen) ? CE_COUNT_END : header_sizes[type];
    bool is_stateless = is_one_of(type, HANDSHAKE) && hlen == WIRE_STATELESS_HANDSHAKE;

    return (hlen == usual || is_stateless) && hlen <= size - WIRE_CRC_SIZE;
}

static const char *frame_problem(struct srdlab_bytes datagram, uint64_t extensions)
{
    const uint8_t *bytes = datagram.data;

    if (datagram.size < WIRE_SMALLEST)
        return "short";
    if (bytes[0] != 1)
        return "version";
    if (wire_claimed_length(datagram) != datagram.size)
        return "length";
    if (wire_crc_stored(datagram) != wire_crc_computed(datagram))
        return "crc";
    if (!wire_is_type(bytes[TYPE_AT]) ||
        (wire_is_stateless(bytes[TYPE_AT]) && !(extensions & EXTENSION_STATELESS)))
        return "type";
    if (bytes[HLEN_AT] < header_sizes[bytes[TYPE_AT]] ||
        bytes[HLEN_AT] > datagram.size - WIRE_CRC_SIZE)
        return "hlen";
    return NULL;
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

static const char *content_problem(struct wire_packet *packet)
{
    clear_reserved(packet);
    if (!body_fits(packet))
        return "body";
    if (!fields_fit(packet))
        return "field";
    return ranges_fit(packet) ? NULL : "range";
}

const char *wire_decode_with(struct srdlab_bytes datagram, uint64_t extensions,
                             struct wire_packet *packet)
{
    const char *problem = frame_problem(datagram, extensions);

    if (problem)
        return problem;
    wire_peek(datagram, datagram.size, datagram.data[TYPE_AT], packet);
    if (!(extensions & EXTENSION_STATELESS)) {
        packet->f[F_COOKIE] = 0;
        packet->f[F_CLOCK] = 0;
    }
    return content_problem(packet);
}

const char *wire_decode(struct srdlab_bytes datagram, struct wire_packet *packet)
{
    return wire_decode_with(datagram, 0, packet);
}

bool wire_decode_start(struct srdlab_bytes start, size_t size, struct wire_packet *packet)
{
    return wire_looks_like_srd(start, size) && start.size >= start.data[HLEN_AT] &&
           wire_peek(start, size, start.data[TYPE_AT], packet) && !content_problem(packet);
}

static void write_header(const struct wire_packet *packet, uint8_t *header)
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

/* Whether the reserved fields and flags in the type's own header are zero. */
static bool header_is_clean(struct srdlab_bytes datagram, const struct wire_packet *packet)
{
    uint8_t header[UINT8_MAX] = {0};

    write_header(packet, header);
    return memcmp(header, datagram.data, header_sizes[packet->type]) == 0;
}

static bool verdicts_are_plain(const struct wire_packet *packet)
{
    for (size_t i = 0; i < wire_range_count(packet); i++) {
        const uint8_t *range = packet->body.data + i * WIRE_RANGE_SIZE;

        if (!wire_verdict_is_known(range[4]) || load(range + 5, 3) != 0)
            return false;
    }
    return wire_verdict_is_known(packet->f[F_VERDICT]) ||
           (packet->type == WIRE_STATELESS_REPLY && packet->f[F_VERDICT] == WIRE_EXPIRED);
}

uint64_t wire_extensions(const struct wire_packet *handshake)
{
    return handshake->f[F_EXTENSIONS] | handshake->f[F_CAPABILITIES] >> WIRE_EXTENSIONS_SHIFT;
}

bool wire_is_stateless_handshake(const struct wire_packet *packet)
{
    return wire_extensions(packet) & EXTENSION_STATELESS &&
           packet->f[F_HLEN] >= WIRE_STATELESS_HANDSHAKE;
}

static bool has_stateless_parameters(struct srdlab_bytes datagram, const struct wire_packet *packet)
{
    static const uint8_t reserved[WIRE_MAX_EXTRA];

    return wire_is_stateless_handshake(packet) && packet->f[F_HLEN] == WIRE_STATELESS_HANDSHAKE &&
           (packet->type == WIRE_GRANT ||
            memcmp(datagram.data + header_sizes[WIRE_OPEN], reserved, sizeof reserved) == 0);
}

/* An extension's parameters can only be extra header bytes. */
static bool handshake_keeps_to(struct srdlab_bytes datagram, const struct wire_packet *packet,
                               uint64_t extensions)
{
    uint64_t named = wire_extensions(packet);

    return (named & ~extensions) == 0 &&
           (uint16_t)packet->f[F_CAPABILITIES] <= (WIRE_CAN_READ | WIRE_CAN_WRITE) &&
           (extensions_have_unknown(named) || !wire_has_longer_header(packet) ||
            has_stateless_parameters(datagram, packet));
}

bool wire_keeps_to(struct srdlab_bytes datagram, const struct wire_packet *packet,
                   uint64_t extensions)
{
    const uint64_t *f = packet->f;

    if (is_one_of(packet->type, HANDSHAKE))
        return header_is_clean(datagram, packet) &&
               handshake_keeps_to(datagram, packet, extensions);
    if (wire_is_stateless(packet->type) && !(extensions & EXTENSION_STATELESS))
        return false;
    if (extensions_have_unknown(extensions) && is_one_of(packet->type, DATA | ANSWER | STATELESS))
        return true;
    if (f[F_FLAGS] & (WIRE_MARKED | WIRE_COUNTED) && !(extensions & EXTENSION_ECN))
        return false;
    return f[F_HLEN] == (f[F_FLAGS] & WIRE_COUNTED ? CE_COUNT_END : header_sizes[packet->type]) &&
           header_is_clean(datagram, packet) && verdicts_are_plain(packet);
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

void wire_frame(struct wire_packet *packet, size_t extension_size)
{
    packet->f[F_VERSION] = 1;
    packet->f[F_TYPE] = packet->type;
    packet->f[F_HLEN] = header_sizes[packet->type] + extension_size;
    packet->f[F_LENGTH] = packet->f[F_HLEN] + packet->body.size + WIRE_CRC_SIZE;
}

void wire_update_crc(GByteArray *datagram)
{
    store(datagram->data + datagram->len - WIRE_CRC_SIZE, WIRE_CRC_SIZE,
          wire_crc_computed((struct srdlab_bytes){datagram->data, datagram->len}));
}

GByteArray *wire_encode(const struct wire_packet *packet, struct srdlab_bytes extension)
{
    GByteArray *datagram = g_byte_array_new();
    uint8_t header[UINT8_MAX] = {0};

    write_header(packet, header);
    g_byte_array_append(datagram, header, header_sizes[packet->type]);
    if (extension.size > 0)
        g_byte_array_append(datagram, extension.data, (guint)extension.size);
    if (packet->body.size > 0)
        g_byte_array_append(datagram, packet->body.data, (guint)packet->body.size);
    g_byte_array_set_size(datagram, datagram->len + WIRE_CRC_SIZE);
    wire_update_crc(datagram);
    return datagram;
}

GByteArray *wire_build(struct wire_packet *packet)
{
    uint8_t room[WIRE_MAX_EXTRA];
    struct srdlab_bytes extra = wire_extra_bytes(packet, room);

    wire_frame(packet, extra.size);
    return wire_encode(packet, extra);
}
