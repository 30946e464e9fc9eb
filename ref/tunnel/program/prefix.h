/* IP prefixes, and addresses as text. */
#ifndef TUNNEL_PREFIX_H
#define TUNNEL_PREFIX_H

#include <netinet/in.h>
#include <srd/srd.h>

struct prefix {
    struct srd_address address;
    unsigned length; /* In bits of the IPv6 form, so 96 more than IPv4's. */
};

/* Reads "10.0.0.0/8", "fd00::/64", or one address. */
bool prefix_parse(const char *text, struct prefix *prefix);

/* An IPv6 prefix contains no IPv4 address. */
bool prefix_contains(const struct prefix *prefix, const struct srd_address *address);

/* The 4 or 16 bytes of the address, and its family. */
const uint8_t *address_bytes(const struct srd_address *address, size_t *size);
uint8_t address_family(const struct srd_address *address);

/* Whether it can name one other host by itself, unlike a multicast or link-local address. */
bool address_is_global_unicast(const struct srd_address *address);

struct address_text {
    char text[INET6_ADDRSTRLEN];
};

struct address_text address_text(const struct srd_address *address);

#endif
