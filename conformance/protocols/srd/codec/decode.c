/* Decodes a datagram, or finds the first reason why it is malformed. */
#include "layout.h"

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
    size_t usual =
        has_ce_count(type, start.data[FLAGS_AT], hlen) ? CE_COUNT_END : wire_header_size(type);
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
    if (bytes[HLEN_AT] < wire_header_size(bytes[TYPE_AT]) ||
        bytes[HLEN_AT] > datagram.size - WIRE_CRC_SIZE)
        return "hlen";
    return NULL;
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
