#include "filter.h"

#include "common/bytes.h"

#include <isa-l/crc.h>

enum {
    IDENTIFYING_BYTES = 32,
    SERVICE_PORT_AT = 6,
};

struct filter {
    const struct flow_tracker *tracker;
    struct sightings sightings;
};

struct filter *filter_new(const struct flow_tracker *tracker)
{
    struct filter *filter = g_new0(struct filter, 1);

    filter->tracker = tracker;
    return filter;
}

void filter_free(struct filter *filter)
{
    g_free(filter);
}

static struct srdlab_bytes bytes_after(struct srdlab_bytes bytes, size_t count)
{
    count = MIN(count, bytes.size);
    return (struct srdlab_bytes){bytes.data + count, bytes.size - count};
}

/* The first packet's own length if another one follows it, or else all there is. */
static size_t size_of_first(const struct datagram *datagram)
{
    size_t length = wire_claimed_length(datagram->payload);

    if (length == 0 || length + WIRE_SMALLEST > datagram->size)
        return datagram->size;
    struct srdlab_bytes rest = bytes_after(datagram->payload, length);
    size_t next = wire_claimed_length(rest);

    if (rest.size < WIRE_SMALLEST)
        return wire_looks_like_srd(datagram->payload, length) ? length : datagram->size;
    return next > 0 && next <= datagram->size - length ? length : datagram->size;
}

/* False if it is other traffic. */
static bool classify(const struct filter *filter, struct observation *observation, size_t size)
{
    struct srdlab_bytes bytes = observation->bytes;

    if (bytes.size < size) {
        bool has_header = wire_decode_start(bytes, size, &observation->packet);

        observation->condition = has_header ? PACKET_TRUNCATED : PACKET_HEADER_TRUNCATED;
        return wire_looks_like_srd(bytes, size) ||
               flow_tracker_knows_device(filter->tracker, &observation->to);
    }
    observation->problem = wire_decode_with(bytes, EXTENSIONS_KNOWN, &observation->packet);
    if (!observation->problem) {
        observation->condition = PACKET_WHOLE;
        return true;
    }
    bool has_valid_crc = size >= WIRE_SMALLEST && bytes.data[0] == 1 &&
                         wire_crc_stored(bytes) == wire_crc_computed(bytes);

    observation->condition = has_valid_crc ? PACKET_MALFORMED : PACKET_DAMAGED;
    return has_valid_crc || wire_looks_like_srd(bytes, size) ||
           flow_tracker_knows_device(filter->tracker, &observation->to);
}

bool filter_next(const struct filter *filter, struct datagram *datagram,
                 struct observation *observation)
{
    while (datagram->payload.size > 0) {
        size_t size = size_of_first(datagram);
        struct srdlab_bytes bytes = {datagram->payload.data, MIN(size, datagram->payload.size)};

        datagram->payload = bytes_after(datagram->payload, size);
        datagram->size -= size;
        observation->from = datagram->from;
        observation->to = datagram->to;
        observation->port = datagram->from.port;
        observation->ecn = datagram->ecn;
        observation->bytes = bytes;
        observation->problem = NULL;
        if (!classify(filter, observation, size))
            continue;
        if (observation->condition > PACKET_TRUNCATED)
            observation->packet = (struct wire_packet){0};
        if (bytes.size >= SERVICE_PORT_AT + 2)
            observation->from.port = read_be16(bytes.data + SERVICE_PORT_AT);
        return true;
    }
    return false;
}

size_t filter_count_merged(const struct datagram *datagram)
{
    size_t size = size_of_first(datagram);

    return size > 0 ? (datagram->size + size - 1) / size : 0;
}

bool filter_is_intact(const struct observation *observation)
{
    return observation->condition == PACKET_WHOLE || observation->condition == PACKET_MALFORMED;
}

bool filter_is_cut(const struct observation *observation)
{
    return observation->condition == PACKET_TRUNCATED ||
           observation->condition == PACKET_HEADER_TRUNCATED;
}

static uint64_t name_by(const struct observation *observation, size_t most_bytes)
{
    struct srdlab_bytes bytes = observation->bytes;
    uint32_t digest =
        crc32_iscsi((uint8_t *)bytes.data, (int)MIN(bytes.size, most_bytes), observation->port);

    return (uint64_t)observation->port << 48 | (uint64_t)observation->to.port << 32 | digest;
}

uint64_t filter_name(const struct observation *observation)
{
    return name_by(observation, IDENTIFYING_BYTES);
}

static bool repeats(const struct sighting *earlier, const struct sighting *seen,
                    const struct observation *observation)
{
    bool is_elsewhere = earlier->file != seen->file;

    if (seen->is_intact && !earlier->is_intact)
        return false;
    /* Two hosts' clocks may differ by any time. But UD may well send the same bytes again. */
    if (is_elsewhere && observation->packet.type != WIRE_UD)
        return true;
    /* One tap has one snap length, so this is a merged file that lost its interfaces. */
    is_elsewhere |= earlier->is_intact && filter_is_cut(observation);
    is_elsewhere |= earlier->tap != seen->tap;
    return is_elsewhere && time_since(earlier->time, seen->time) < SECOND;
}

bool filter_is_copy(struct filter *filter, const struct observation *observation, uint64_t tap,
                    guint file)
{
    /* UD has no PSN, so only its CRC tells one from the next. */
    bool is_ud = observation->packet.type == WIRE_UD;
    struct sighting seen = {
        .name = name_by(observation, is_ud ? SIZE_MAX : IDENTIFYING_BYTES),
        .tap = (uint32_t)(tap ^ tap >> 32),
        .time = observation->time,
        .crc = filter_is_intact(observation) ? wire_crc_stored(observation->bytes) : 0,
        .file = (uint16_t)file,
        .is_intact = filter_is_intact(observation),
    };
    const struct sighting *earlier = sightings_find(&filter->sightings, &seen);
    bool is_copy = earlier && repeats(earlier, &seen, observation);

    if (is_copy)
        sightings_note_copy(&filter->sightings, earlier, &seen);
    else
        sightings_add(&filter->sightings, seen);
    return is_copy;
}

const struct sightings *filter_sightings(const struct filter *filter)
{
    return &filter->sightings;
}
