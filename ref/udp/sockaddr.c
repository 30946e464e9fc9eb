#include "sockaddr.h"

#include <arpa/inet.h>
#include <errno.h>
#include <srd/udp.h>
#include <stdlib.h>
#include <string.h>

enum {
    IPV4_OFFSET = 12,
};

socklen_t srd_sockaddr_from(const struct srd_address *address, union srd_sockaddr *name)
{
    memset(name, 0, sizeof *name);
    if (srd_address_is_ipv4(address)) {
        name->v4.sin_family = AF_INET;
        name->v4.sin_port = htons(address->port);
        memcpy(&name->v4.sin_addr, address->ip + IPV4_OFFSET, sizeof name->v4.sin_addr);
        return sizeof name->v4;
    }
    name->v6.sin6_family = AF_INET6;
    name->v6.sin6_port = htons(address->port);
    memcpy(&name->v6.sin6_addr, address->ip, sizeof address->ip);
    return sizeof name->v6;
}

struct srd_address srd_sockaddr_address(const union srd_sockaddr *name)
{
    struct srd_address address = {.ip = {[10] = 0xFF, [11] = 0xFF}};

    if (name->any.sa_family == AF_INET) {
        memcpy(address.ip + IPV4_OFFSET, &name->v4.sin_addr, sizeof name->v4.sin_addr);
        address.port = ntohs(name->v4.sin_port);
    } else {
        memcpy(address.ip, &name->v6.sin6_addr, sizeof address.ip);
        address.port = ntohs(name->v6.sin6_port);
    }
    return address;
}

int srd_socket_address(int fd, struct srd_address *address)
{
    union srd_sockaddr name = {0};
    socklen_t length = sizeof name;

    if (getsockname(fd, &name.any, &length) != 0)
        return errno;
    *address = srd_sockaddr_address(&name);
    return 0;
}

static bool parse_ip(const char *text, size_t length, struct srd_address *address)
{
    char copy[INET6_ADDRSTRLEN] = {0};
    union srd_sockaddr name = {0};

    if (length >= sizeof copy)
        return false;
    memcpy(copy, text, length);
    if (inet_pton(AF_INET, copy, &name.v4.sin_addr) == 1)
        name.any.sa_family = AF_INET;
    else if (inet_pton(AF_INET6, copy, &name.v6.sin6_addr) == 1)
        name.any.sa_family = AF_INET6;
    else
        return false;
    *address = srd_sockaddr_address(&name);
    address->port = SRD_DEFAULT_PORT;
    return true;
}

int srd_address_parse(const char *text, struct srd_address *address)
{
    struct srd_address parsed;
    bool bracketed = text[0] == '[';
    const char *ip = text + bracketed;
    size_t length = strcspn(ip, bracketed ? "]" : ":");

    if (parse_ip(text, strlen(text), address))
        return 0;
    if (ip[length] == '\0' || !parse_ip(ip, length, &parsed))
        return EINVAL;
    const char *rest = ip + length + bracketed;

    if (*rest != '\0') {
        size_t digits = strspn(rest + 1, "0123456789");
        unsigned long port = strtoul(rest + 1, NULL, 10);

        if (*rest != ':' || digits == 0 || rest[1 + digits] != '\0' || port > UINT16_MAX)
            return EINVAL;
        parsed.port = (uint16_t)port;
    }
    *address = parsed;
    return 0;
}
