#include "address.h"

#include "prng.h"

#include <arpa/inet.h>
#include <string.h>

enum {
    FIRST_PORT = 7373,
};

static const uint8_t mapped_prefix[12] = {[10] = 0xFF, [11] = 0xFF};

bool address_is_ipv4(const struct srdlab_address *address)
{
    return memcmp(address->ip, mapped_prefix, sizeof mapped_prefix) == 0;
}

bool address_same_ip(const struct srdlab_address *a, const struct srdlab_address *b)
{
    return memcmp(a->ip, b->ip, sizeof a->ip) == 0;
}

bool address_equal(const struct srdlab_address *a, const struct srdlab_address *b)
{
    return a->port == b->port && address_same_ip(a, b);
}

uint64_t address_hash(const struct srdlab_address *address)
{
    uint64_t ip[2];

    memcpy(ip, address->ip, sizeof ip);
    return prng_mix(GUINT64_FROM_BE(ip[0]) + address->port, GUINT64_FROM_BE(ip[1]));
}

struct srdlab_address address_from(const uint8_t *ip, size_t size, uint16_t port)
{
    struct srdlab_address address = {.port = port};

    memcpy(address.ip, mapped_prefix, sizeof mapped_prefix);
    memcpy(address.ip + sizeof address.ip - size, ip, size);
    return address;
}

struct label address_show_ip(const struct srdlab_address *address)
{
    struct label label;

    if (address_is_ipv4(address))
        inet_ntop(AF_INET, address->ip + sizeof mapped_prefix, label.text, sizeof label.text);
    else
        inet_ntop(AF_INET6, address->ip, label.text, sizeof label.text);
    return label;
}

struct label address_show(const struct srdlab_address *address)
{
    struct label label;

    g_snprintf(label.text, sizeof label.text, address_is_ipv4(address) ? "%s:%u" : "[%s]:%u",
               address_show_ip(address).text, address->port);
    return label;
}

struct srdlab_address address_of_host(unsigned number, bool is_ipv6)
{
    const uint8_t v4[] = {192, 0, 2, (uint8_t)(1 + number)};
    const uint8_t v6[] = {0x20, 0x01, 0x0D, 0xB8, [15] = (uint8_t)(1 + number)};
    uint16_t port = (uint16_t)(FIRST_PORT + number);

    return is_ipv6 ? address_from(v6, sizeof v6, port) : address_from(v4, sizeof v4, port);
}

unsigned address_host_number(const struct srdlab_address *address)
{
    return address->ip[sizeof address->ip - 1] - 1U;
}

bool address_parse(const char *text, struct srdlab_address *address)
{
    const char *colon = strrchr(text, ':');
    uint8_t ip[sizeof address->ip];
    guint64 port;

    if (!colon || !g_ascii_string_to_unsigned(colon + 1, 10, 0, UINT16_MAX, &port, NULL))
        return false;
    size_t brackets = text[0] == '[' && colon[-1] == ']';
    g_autofree char *host = g_strndup(text + brackets, (size_t)(colon - text) - 2 * brackets);

    if (inet_pton(brackets ? AF_INET6 : AF_INET, host, ip) != 1)
        return false;
    *address = address_from(ip, brackets ? sizeof ip : sizeof(struct in_addr), (uint16_t)port);
    return true;
}

uint64_t address_udp_room(const struct srdlab_address *address, uint64_t mtu)
{
    const uint64_t udp_header = 8;

    return mtu - udp_header - (address_is_ipv4(address) ? 20 : 40);
}

static guint key_hash(gconstpointer pointer)
{
    const struct key *key = pointer;

    return (guint)(address_hash(&key->address) + key->number + (key->number >> 32));
}

static gboolean key_equal(gconstpointer first, gconstpointer second)
{
    const struct key *a = first;
    const struct key *b = second;

    return a->number == b->number && address_equal(&a->address, &b->address);
}

GHashTable *key_table_new(GDestroyNotify free_entry)
{
    return g_hash_table_new_full(key_hash, key_equal, free_entry, NULL);
}

static struct key key_of(const struct srdlab_address *address, uint64_t number)
{
    return address ? (struct key){*address, number} : (struct key){.number = number};
}

void *key_table_find(GHashTable *table, const struct srdlab_address *address, uint64_t number)
{
    struct key key = key_of(address, number);

    return g_hash_table_lookup(table, &key);
}

void *key_table_get(GHashTable *table, const struct srdlab_address *address, uint64_t number,
                    size_t size)
{
    struct key *entry = key_table_find(table, address, number);

    if (!entry) {
        entry = g_malloc0(size);
        *entry = key_of(address, number);
        g_hash_table_add(table, entry);
    }
    return entry;
}

struct sockaddr_in address_socket_name(const struct srdlab_address *address)
{
    struct sockaddr_in name = {.sin_family = AF_INET, .sin_port = htons(address->port)};

    memcpy(&name.sin_addr, address->ip + sizeof address->ip - sizeof name.sin_addr,
           sizeof name.sin_addr);
    return name;
}

bool address_parse_socket_name(const char *text, struct sockaddr_in *name)
{
    struct srdlab_address address;

    if (!address_parse(text, &address))
        return false;
    *name = address_socket_name(&address);
    return true;
}
