#include "prefix.h"

#include <arpa/inet.h>
#include <srd/udp.h>
#include <stdlib.h>
#include <string.h>

enum {
    BITS = 128,
    IPV4_BITS = 32,
    MOST_DIGITS = 3,
};

bool prefix_parse(const char *text, struct prefix *prefix)
{
    char ip[INET6_ADDRSTRLEN] = {0};
    struct in6_addr unused;
    size_t size = strcspn(text, "/");
    const char *digits = text + size + (text[size] == '/');

    if (size >= sizeof ip)
        return false;
    memcpy(ip, text, size);
    unsigned most = inet_pton(AF_INET, ip, &unused) == 1 ? IPV4_BITS : BITS;

    if (most == BITS && inet_pton(AF_INET6, ip, &unused) != 1)
        return false;
    if (text[size] == '/' && (!*digits || strlen(digits) > MOST_DIGITS ||
                              strspn(digits, "0123456789") != strlen(digits)))
        return false;
    unsigned length = *digits ? (unsigned)strtoul(digits, NULL, 10) : most;

    prefix->length = BITS - most + length;
    return length <= most && srd_address_parse(ip, &prefix->address) == 0;
}

bool prefix_contains(const struct prefix *prefix, const struct srd_address *address)
{
    size_t whole = prefix->length / 8;
    unsigned rest = prefix->length % 8;

    return srd_address_is_ipv4(address) == srd_address_is_ipv4(&prefix->address) &&
           memcmp(prefix->address.ip, address->ip, whole) == 0 &&
           (rest == 0 || (prefix->address.ip[whole] ^ address->ip[whole]) >> (8 - rest) == 0);
}

const uint8_t *address_bytes(const struct srd_address *address, size_t *size)
{
    *size = srd_address_is_ipv4(address) ? sizeof(struct in_addr) : sizeof address->ip;
    return address->ip + sizeof address->ip - *size;
}

uint8_t address_family(const struct srd_address *address)
{
    return srd_address_is_ipv4(address) ? AF_INET : AF_INET6;
}

bool address_is_global_unicast(const struct srd_address *address)
{
    struct in6_addr v6;
    struct in_addr v4;

    memcpy(&v6, address->ip, sizeof v6);
    memcpy(&v4, address->ip + sizeof v6 - sizeof v4, sizeof v4);
    if (srd_address_is_ipv4(address))
        return v4.s_addr != INADDR_ANY && ntohl(v4.s_addr) < INADDR_UNSPEC_GROUP;
    return !IN6_IS_ADDR_UNSPECIFIED(&v6) && !IN6_IS_ADDR_MULTICAST(&v6) &&
           !IN6_IS_ADDR_LINKLOCAL(&v6);
}

struct address_text address_text(const struct srd_address *address)
{
    struct address_text shown;
    size_t size;

    inet_ntop(address_family(address), address_bytes(address, &size), shown.text,
              sizeof shown.text);
    return shown;
}
