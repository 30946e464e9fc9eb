#include "capture/sieve.h"

#include <isa-l/crc.h>

enum {
    /* dumpcap writes each interface's frames in batches, so a copy may be thousands later. */
    SETS = 1 << 12,
    WAYS = 8,
    COPY_MILLISECONDS = 1000,
    TELLING_BYTES = 32,
    SERVICE_PORT_AT = 6,
};

struct recent {
    uint64_t name;
    uint32_t tap;
    uint32_t time; /* in milliseconds */
};

struct sieve {
    const struct ledger *ledger;
    struct recent recent[SETS][WAYS];
    uint8_t oldest[SETS];
};

struct sieve *sieve_new(const struct ledger *ledger)
{
    struct sieve *sieve = g_new0(struct sieve, 1);

    sieve->ledger = ledger;
    return sieve;
}

void sieve_free(struct sieve *sieve)
{
    g_free(sieve);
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
        return wire_begins_well(datagram->payload, length) ? length : datagram->size;
    return next > 0 && next <= datagram->size - length ? length : datagram->size;
}

/* False if it is other traffic. */
static bool examine(const struct sieve *sieve, struct sighting *sighting, size_t size)
{
    struct srdlab_bytes bytes = sighting->bytes;

    if (bytes.size < size) {
        bool has_header = wire_decode_start(bytes, size, &sighting->packet);

        sighting->condition = has_header ? PACKET_CUT : PACKET_STUB;
        return wire_begins_well(bytes, size) || ledger_knows_device(sieve->ledger, &sighting->to);
    }
    sighting->problem = wire_decode(bytes, &sighting->packet);
    if (!sighting->problem) {
        sighting->condition = PACKET_WHOLE;
        return true;
    }
    bool is_sealed =
        size >= WIRE_SMALLEST && bytes.data[0] == 1 && wire_crc_given(bytes) == wire_crc_due(bytes);

    sighting->condition = is_sealed ? PACKET_MALFORMED : PACKET_DAMAGED;
    return is_sealed || wire_begins_well(bytes, size) ||
           ledger_knows_device(sieve->ledger, &sighting->to);
}

bool sieve_next(const struct sieve *sieve, struct datagram *datagram, struct sighting *sighting)
{
    while (datagram->payload.size > 0) {
        size_t size = size_of_first(datagram);
        struct srdlab_bytes bytes = {datagram->payload.data, MIN(size, datagram->payload.size)};

        datagram->payload = bytes_after(datagram->payload, size);
        datagram->size -= size;
        sighting->from = datagram->from;
        sighting->to = datagram->to;
        sighting->port = datagram->from.port;
        sighting->bytes = bytes;
        sighting->problem = NULL;
        if (!examine(sieve, sighting, size))
            continue;
        if (sighting->condition > PACKET_CUT)
            sighting->packet = (struct wire_packet){0};
        if (bytes.size >= SERVICE_PORT_AT + 2)
            sighting->from.port =
                (uint16_t)(bytes.data[SERVICE_PORT_AT] << 8 | bytes.data[SERVICE_PORT_AT + 1]);
        return true;
    }
    return false;
}

bool sieve_is_copy(struct sieve *sieve, const struct sighting *sighting, uint64_t tap)
{
    struct srdlab_bytes bytes = sighting->bytes;
    /* UD has no PSN, so only its CRC tells one from the next. */
    size_t size = sighting->packet.type == WIRE_UD ? bytes.size : MIN(bytes.size, TELLING_BYTES);
    uint32_t digest = crc32_iscsi((uint8_t *)bytes.data, (int)size, sighting->port);
    uint64_t name = (uint64_t)digest << 32 | (uint64_t)sighting->port << 16 | sighting->to.port;
    struct recent seen = {name, (uint32_t)(tap ^ tap >> 32),
                          (uint32_t)(sighting->time / MILLISECOND)};
    struct recent *set = sieve->recent[digest % SETS];

    for (struct recent *recent = set; recent < set + WAYS; recent++) {
        if (recent->name != name)
            continue;
        if (recent->tap != seen.tap && time_since(recent->time, seen.time) < COPY_MILLISECONDS)
            return true;
        *recent = seen;
        return false;
    }
    set[sieve->oldest[digest % SETS]++ % WAYS] = seen;
    return false;
}
