/* Addresses as text, and hash tables keyed by an address and a number. */
#ifndef COMMON_ADDRESS_H
#define COMMON_ADDRESS_H

#include "units.h"

#include <netinet/in.h>
#include <srdlab/iut.h>

bool address_is_ipv4(const struct srdlab_address *address);
bool address_equal(const struct srdlab_address *a, const struct srdlab_address *b);
bool address_same_ip(const struct srdlab_address *a, const struct srdlab_address *b);
uint64_t address_hash(const struct srdlab_address *address);

/* From the four bytes of an IPv4 address or the sixteen of an IPv6 one. */
struct srdlab_address address_from(const uint8_t *ip, size_t size, uint16_t port);

/* The address must be IPv4. */
struct sockaddr_in address_socket_name(const struct srdlab_address *address);

/* "192.0.2.1:7373" or "[2001:db8::1]:7373" */
struct label address_show(const struct srdlab_address *address);
struct label address_show_ip(const struct srdlab_address *address);
bool address_parse(const char *text, struct srdlab_address *address);
bool address_parse_socket_name(const char *text, struct sockaddr_in *name); /* of IPv4 */

/* These map the number of a test's host to its address, in the ranges reserved for documentation,
 * and back. Each host has its own port, which exposes an IUT that assumes that its peers use the
 * same port as it does. */
struct srdlab_address address_of_host(unsigned number, bool is_ipv6);
unsigned address_host_number(const struct srdlab_address *address);

enum {
    SMALLEST_MTU = 1280,
    USUAL_MTU = 1500,
};

/* The largest UDP payload that a packet of that IP MTU holds. */
uint64_t address_udp_room(const struct srdlab_address *address, uint64_t mtu);

/* Every entry of a key table begins with this. A key without an address has zeros there. */
struct key {
    struct srdlab_address address;
    uint64_t number;
};

/* The table owns its entries. Add them with g_hash_table_add. */
GHashTable *key_table_new(GDestroyNotify free_entry);
void *key_table_find(GHashTable *table, const struct srdlab_address *address, uint64_t number);

/* Finds the entry, or adds a zeroed one of that size. */
void *key_table_get(GHashTable *table, const struct srdlab_address *address, uint64_t number,
                    size_t size);

#endif
