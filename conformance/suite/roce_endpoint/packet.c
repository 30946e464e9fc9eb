#include "packet.h"

#include <glib.h>
#include <isa-l/crc.h>
#include <string.h>

enum {
    BTH_SIZE = 12,
    ICRC_SIZE = 4,
    UDP_SIZE = 8,
    UDP = 17,
    LONGEST_HEADERS = 40,
};

/* By opcode. A CNP has the opcode 0x81. */
static const struct kind {
    enum operation operation;
    bool is_first;
    bool is_last;
    bool has_immediate;
    bool is_swap;
} kinds[] = {
    {SEND, .is_first = true},
    {SEND, .is_first = false},
    {SEND, .is_last = true},
    {SEND, .is_last = true, .has_immediate = true},
    {SEND, true, .is_last = true},
    {SEND, true, true, .has_immediate = true},
    {WRITE, .is_first = true},
    {WRITE, .is_first = false},
    {WRITE, .is_last = true},
    {WRITE, .is_last = true, .has_immediate = true},
    {WRITE, true, .is_last = true},
    {WRITE, true, true, .has_immediate = true},
    {READ, true, .is_last = true},
    {READ_RESPONSE, .is_first = true},
    {READ_RESPONSE, .is_first = false},
    {READ_RESPONSE, .is_last = true},
    {READ_RESPONSE, true, .is_last = true},
    {ACK, true, .is_last = true},
    {ATOMIC_ACK, true, .is_last = true},
    {ATOMIC, true, true, .is_swap = true},
    {ATOMIC, true, .is_last = true},
};

static void put(uint8_t **at, size_t size, uint64_t value)
{
    while (size-- > 0)
        *(*at)++ = (uint8_t)(value >> 8 * size);
}

static uint64_t get(const uint8_t **at, size_t size)
{
    uint64_t value = 0;

    while (size-- > 0)
        value = value << 8 | *(*at)++;
    return value;
}

static void put_bytes(uint8_t **at, const uint8_t *bytes, size_t size)
{
    if (size > 0)
        memcpy(*at, bytes, size);
    *at += size;
}

/* The IP and UDP headers are those that the adapter protocol gives every packet, with ones in the
 * fields that a router may change. */
static uint32_t icrc_of(const uint8_t *bytes, size_t size, const struct route *route)
{
    static const uint8_t ipv4_prefix[12] = {[10] = 0xFF, [11] = 0xFF};
    bool is_ipv4 = memcmp(route->to.ip, ipv4_prefix, sizeof ipv4_prefix) == 0;
    size_t skipped = is_ipv4 ? sizeof ipv4_prefix : 0;
    uint64_t udp_size = UDP_SIZE + size + ICRC_SIZE;
    uint8_t masked[128];
    uint8_t *at = masked;

    put(&at, 8, UINT64_MAX);
    if (is_ipv4) {
        put(&at, 4, 0x45FF0000 | (udp_size + 20));
        put(&at, 8, 0x4000FF00FFFF | UDP << 16); /* don't fragment */
    } else {
        put(&at, 8, 0x6FFFFFFF000000FF | udp_size << 16 | UDP << 8);
    }
    put_bytes(&at, route->from.ip + skipped, sizeof route->from.ip - skipped);
    put_bytes(&at, route->to.ip + skipped, sizeof route->to.ip - skipped);
    put(&at, 2, route->from.port);
    put(&at, 6, (uint64_t)ROCE_PORT << 32 | udp_size << 16 | 0xFFFF);
    put_bytes(&at, bytes, BTH_SIZE);
    at[4 - BTH_SIZE] = 0xFF;
    return crc32_gzip_refl(crc32_gzip_refl(0, masked, (uint64_t)(at - masked)), bytes + BTH_SIZE,
                           size - BTH_SIZE);
}

static uint8_t opcode_of(const struct packet *packet)
{
    for (size_t opcode = 0; opcode < G_N_ELEMENTS(kinds); opcode++) {
        const struct kind *kind = &kinds[opcode];

        if (kind->operation == packet->operation && kind->is_first == packet->is_first &&
            kind->is_last == packet->is_last && kind->has_immediate == packet->has_immediate &&
            kind->is_swap == packet->is_swap)
            return (uint8_t)opcode;
    }
    return 0x81;
}

static bool has_reth(const struct packet *packet)
{
    return packet->is_first && (packet->operation == WRITE || packet->operation == READ);
}

static bool has_aeth(const struct packet *packet)
{
    return packet->operation >= READ_RESPONSE && (packet->is_first || packet->is_last);
}

static void write_extensions(uint8_t **at, const struct packet *packet)
{
    if (has_reth(packet) || packet->operation == ATOMIC) {
        put(at, 8, packet->address);
        put(at, 4, packet->rkey);
    }
    if (has_reth(packet))
        put(at, 4, packet->length);
    if (has_aeth(packet))
        put(at, 4, (uint32_t)packet->syndrome << 24 | (packet->msn & PSN_MASK));
    if (packet->has_immediate)
        put(at, 4, packet->immediate);
    if (packet->operation == ATOMIC || packet->operation == ATOMIC_ACK)
        put(at, 8, packet->operand);
    if (packet->operation == ATOMIC)
        put(at, 8, packet->compare);
}

size_t packet_write(const struct packet *packet, const struct route *route,
                    uint8_t bytes[LONGEST_PACKET])
{
    size_t pad = -packet->payload.size % 4;
    uint8_t *at = bytes;

    put(&at, 1, opcode_of(packet));
    put(&at, 1, pad << 4);
    put(&at, 2, packet->pkey);
    put(&at, 4, packet->qp);
    put(&at, 4, (uint32_t)packet->wants_ack << 31 | (packet->psn & PSN_MASK));
    write_extensions(&at, packet);
    put_bytes(&at, packet->payload.data, packet->payload.size);
    put(&at, pad, 0);
    put(&at, ICRC_SIZE, GUINT32_SWAP_LE_BE(icrc_of(bytes, (size_t)(at - bytes), route)));
    return (size_t)(at - bytes);
}

static void read_extensions(const uint8_t **at, struct packet *packet)
{
    if (has_reth(packet) || packet->operation == ATOMIC) {
        packet->address = get(at, 8);
        packet->rkey = (uint32_t)get(at, 4);
    }
    if (has_reth(packet))
        packet->length = (uint32_t)get(at, 4);
    if (has_aeth(packet)) {
        packet->syndrome = (uint8_t)get(at, 1);
        packet->msn = (uint32_t)get(at, 3);
    }
    if (packet->has_immediate)
        packet->immediate = (uint32_t)get(at, 4);
    if (packet->operation == ATOMIC || packet->operation == ATOMIC_ACK)
        packet->operand = get(at, 8);
    if (packet->operation == ATOMIC)
        packet->compare = get(at, 8);
}

static bool is_intact(struct srdlab_bytes bytes, const struct route *route)
{
    const uint8_t *icrc = bytes.data + bytes.size - ICRC_SIZE;

    return GUINT32_SWAP_LE_BE(icrc_of(bytes.data, bytes.size - ICRC_SIZE, route)) ==
           get(&icrc, ICRC_SIZE);
}

bool packet_read(struct srdlab_bytes bytes, const struct route *route, struct packet *packet)
{
    uint8_t headers[LONGEST_HEADERS] = {0};
    const uint8_t *at = headers + 2;

    if (bytes.size < BTH_SIZE + ICRC_SIZE || !is_intact(bytes, route))
        return false;
    memcpy(headers, bytes.data, MIN(bytes.size, sizeof headers));
    if (headers[0] >= G_N_ELEMENTS(kinds) || (headers[1] & 0x0F) != 0)
        return false;
    const struct kind *kind = &kinds[headers[0]];

    *packet = (struct packet){kind->operation,     kind->is_first, kind->is_last,
                              kind->has_immediate, kind->is_swap,  .wants_ack = headers[8] >> 7};
    packet->pkey = (uint16_t)get(&at, 2);
    packet->qp = get(&at, 4) & PSN_MASK;
    packet->psn = get(&at, 4) & PSN_MASK;
    read_extensions(&at, packet);
    size_t overhead = (size_t)(at - headers) + (headers[1] >> 4 & 3) + ICRC_SIZE;

    if (bytes.size < overhead)
        return false;
    packet->payload = (struct srdlab_bytes){bytes.data + (at - headers), bytes.size - overhead};
    return true;
}
