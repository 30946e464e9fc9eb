#include "address.h"

#include <string.h>

enum {
    IPV4_HEADERS = 28,
    IPV6_HEADERS = 48,
    HASH_FACTOR = 257
};

guint address_hash(const void *key)
{
    const struct srdlab_address *address = key;
    guint hash = address->port;

    for (size_t i = 0; i < sizeof address->ip; i++)
        hash = hash * HASH_FACTOR + address->ip[i];
    return hash;
}

gboolean address_equal(const void *left, const void *right)
{
    const struct srdlab_address *a = left;
    const struct srdlab_address *b = right;

    return a->port == b->port && memcmp(a->ip, b->ip, sizeof a->ip) == 0;
}

size_t address_packet_limit(const struct srdlab_address *address, uint64_t mtu)
{
    static const uint8_t ipv4_prefix[] = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
    bool is_ipv4 = memcmp(address->ip, ipv4_prefix, sizeof ipv4_prefix) == 0;

    return mtu - (is_ipv4 ? IPV4_HEADERS : IPV6_HEADERS);
}
