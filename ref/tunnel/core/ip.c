#include "ip.h"

#include "support/bytes.h"

#include <string.h>

/* Offsets in the two headers. */
enum {
    V4_TOS = 1,
    V4_LENGTH = 2,
    V4_FRAGMENT = 6,
    V4_PROTOCOL = 9,
    V4_CHECKSUM = 10,
    V4_ADDRESSES = 12,
    V6_CLASS_LOW = 1,
    V6_LENGTH = 4,
    V6_PROTOCOL = 6,
    V6_ADDRESSES = 8,
};

enum {
    V4_ADDRESS_SIZE = 4,
    V6_ADDRESS_SIZE = 16,
    V4_IS_FRAGMENT = 0x3FFF, /* "More fragments", and the offset. */
    V4_ECN = 0x03,
    V6_ECN = 0x30,
};

bool ip_is_version_4(const uint8_t *bytes)
{
    return bytes[0] >> 4 == 4;
}

static size_t header_size(const uint8_t *bytes)
{
    return ip_is_version_4(bytes) ? (size_t)(bytes[0] & 0x0F) * 4 : IPV6_HEADER;
}

static struct srd_address address_at(const uint8_t *at, size_t size)
{
    struct srd_address address = {.ip = {[10] = 0xFF, [11] = 0xFF}};

    memcpy(address.ip + sizeof address.ip - size, at, size);
    return address;
}

bool ip_read_addresses(const uint8_t *bytes, size_t size, struct ip_packet *packet)
{
    if (size < IPV4_HEADER)
        return false;
    bool v4 = ip_is_version_4(bytes);
    size_t each = v4 ? V4_ADDRESS_SIZE : V6_ADDRESS_SIZE;
    const uint8_t *addresses = bytes + (v4 ? V4_ADDRESSES : V6_ADDRESSES);

    if (!v4 && (bytes[0] >> 4 != 6 || size < IPV6_HEADER))
        return false;
    packet->source = address_at(addresses, each);
    packet->destination = address_at(addresses + each, each);
    return true;
}

enum ip_problem ip_parse(const uint8_t *bytes, size_t size, struct ip_packet *packet)
{
    if (!ip_read_addresses(bytes, size, packet))
        return IP_BAD_HEADER;
    bool v4 = ip_is_version_4(bytes);
    size_t length = v4 ? get16(bytes + V4_LENGTH) : (size_t)get16(bytes + V6_LENGTH) + IPV6_HEADER;

    packet->header_size = header_size(bytes);
    packet->protocol = bytes[v4 ? V4_PROTOCOL : V6_PROTOCOL];
    if (length != size || packet->header_size < IPV4_HEADER || packet->header_size > size)
        return IP_BAD_HEADER;
    if (v4 && get16(bytes + V4_FRAGMENT) & V4_IS_FRAGMENT)
        return IP_FRAGMENT;
    if (packet->protocol != IP_TCP && packet->protocol != IP_UDP)
        return IP_OTHER_PROTOCOL;
    if (size - packet->header_size < (packet->protocol == IP_TCP ? TCP_HEADER : UDP_HEADER))
        return IP_OTHER_PROTOCOL;
    packet->source.port = get16(bytes + packet->header_size);
    packet->destination.port = get16(bytes + packet->header_size + 2);
    return IP_FITS;
}

bool ip_equal(const struct srd_address *a, const struct srd_address *b)
{
    return memcmp(a->ip, b->ip, sizeof a->ip) == 0;
}

static void update_header_checksum(uint8_t *bytes)
{
    put16(bytes + V4_CHECKSUM, 0);
    put16(bytes + V4_CHECKSUM, (uint16_t)~ip_sum(bytes, header_size(bytes), 0));
}

void ip_set_size(uint8_t *bytes, size_t size)
{
    if (!ip_is_version_4(bytes)) {
        put16(bytes + V6_LENGTH, (uint16_t)(size - IPV6_HEADER));
        return;
    }
    put16(bytes + V4_LENGTH, (uint16_t)size);
    update_header_checksum(bytes);
}

bool ip_mark_congestion(uint8_t *bytes)
{
    bool v4 = ip_is_version_4(bytes);
    uint8_t *field = &bytes[v4 ? V4_TOS : V6_CLASS_LOW];
    uint8_t mask = v4 ? V4_ECN : V6_ECN;

    if (!(*field & mask))
        return false;
    *field |= mask;
    if (v4)
        update_header_checksum(bytes);
    return true;
}

static uint16_t fold(uint64_t sum)
{
    while (sum > UINT16_MAX)
        sum = (sum & UINT16_MAX) + (sum >> 16);
    return (uint16_t)sum;
}

/* The sum does not depend on the byte order, so it is taken in the processor's own, a block at a
 * time, which compilers turn into vector instructions. */
uint16_t ip_sum(const uint8_t *bytes, size_t size, uint32_t start)
{
    enum {
        LANES = 8
    };
    uint32_t block[LANES];
    uint64_t lanes[LANES] = {0};
    uint64_t sum = 0;

    for (; size >= sizeof block; bytes += sizeof block, size -= sizeof block) {
        memcpy(block, bytes, sizeof block);
        for (size_t i = 0; i < LANES; i++)
            lanes[i] += block[i];
    }
    memset(block, 0, sizeof block);
    memcpy(block, bytes, size);
    for (size_t i = 0; i < LANES; i++)
        sum += lanes[i] + block[i];
    uint16_t native = fold(sum);

    return fold((uint64_t)get16((const uint8_t *)&native) + start);
}

uint16_t ip_pseudo_sum(const uint8_t *bytes, uint8_t protocol, size_t segment_size)
{
    bool v4 = ip_is_version_4(bytes);

    return ip_sum(bytes + (v4 ? V4_ADDRESSES : V6_ADDRESSES),
                  2 * (size_t)(v4 ? V4_ADDRESS_SIZE : V6_ADDRESS_SIZE),
                  protocol + (uint32_t)segment_size);
}
