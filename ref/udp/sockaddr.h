/* Converts between libsrd's addresses and the socket interface's. */
#ifndef SRD_SOCKADDR_H
#define SRD_SOCKADDR_H

#include <netinet/in.h>
#include <srd/srd.h>

union srd_sockaddr {
    struct sockaddr any;    /* Its family says which of the others is meant. */
    struct sockaddr_in v4;  /* AF_INET */
    struct sockaddr_in6 v6; /* AF_INET6 */
};

/* Returns the length to pass with it. */
socklen_t srd_sockaddr_from(const struct srd_address *address, union srd_sockaddr *name);

struct srd_address srd_sockaddr_address(const union srd_sockaddr *name);

/* A socket's own address. Errors are those of getsockname(2). */
int srd_socket_address(int fd, struct srd_address *address);

#endif
