/* UDP sockets that exist only here. Each has an eventfd as its descriptor, which is readable while
 * a datagram waits. A host has one IP address, so only ports tell its sockets apart. */
#include "preload.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    MAX_DESCRIPTOR = 4096,
    FIRST_DYNAMIC_PORT = 32768,
    DYNAMIC_PORTS = 28232,
    MAX_PAYLOAD = 65507,
    BUFFER_SIZE = 16 << 20,
    IPV4_AT = 12,
};

struct datagram {
    struct datagram *next;
    struct srdlab_address from;
    size_t size;
    uint8_t bytes[];
};

struct udp {
    int family;
    struct srdlab_address name; /* with port 0 until it is bound */
    struct srdlab_address peer; /* with port 0 unless it is connected */
    bool may_share_its_port;
    uint64_t timeout;
    struct datagram *first;
    struct datagram **end;
    size_t waiting;
};

static struct udp *sockets[MAX_DESCRIPTOR];
static int sockets_end;

static struct udp *find(int descriptor)
{
    struct udp *udp = descriptor >= 0 && descriptor < sockets_end ? sockets[descriptor] : NULL;

    if (udp)
        link_check_thread();
    return udp;
}

static int refuse(int error)
{
    errno = error;
    return -1;
}

/* Names */

static struct srdlab_address address_of(const struct sockaddr *name)
{
    struct srdlab_address address = {.ip = {[10] = 0xFF, 0xFF}};
    struct sockaddr_in6 six;
    struct sockaddr_in four;

    if (name->sa_family == AF_INET6) {
        memcpy(&six, name, sizeof six);
        memcpy(address.ip, &six.sin6_addr, sizeof address.ip);
        address.port = ntohs(six.sin6_port);
    } else if (name->sa_family == AF_INET) {
        memcpy(&four, name, sizeof four);
        memcpy(address.ip + IPV4_AT, &four.sin_addr, sizeof four.sin_addr);
        address.port = ntohs(four.sin_port);
    }
    return address;
}

static int give_name(const struct udp *udp, struct srdlab_address address, void *name,
                     socklen_t *room)
{
    struct sockaddr_in6 six = {AF_INET6, .sin6_port = htons(address.port)};
    struct sockaddr_in four = {AF_INET, .sin_port = htons(address.port)};
    socklen_t size = udp->family == AF_INET6 ? sizeof six : sizeof four;

    if (!name || !room)
        return 0;
    memcpy(&six.sin6_addr, address.ip, sizeof address.ip);
    memcpy(&four.sin_addr, address.ip + IPV4_AT, sizeof four.sin_addr);
    memcpy(name, udp->family == AF_INET6 ? (void *)&six : &four, size < *room ? size : *room);
    *room = size;
    return 0;
}

/* The one that is connected to `from`, if there is one. -1 if none would take it. */
static int socket_at(uint16_t port, const struct srdlab_address *from)
{
    int found = -1;

    for (int i = 0; i < sockets_end; i++) {
        if (!sockets[i] || sockets[i]->name.port != port)
            continue;
        if (!from || memcmp(&sockets[i]->peer, from, sizeof *from) == 0)
            return i;
        found = sockets[i]->peer.port == 0 ? i : found;
    }
    return found;
}

static void make_sure_of_a_port(struct udp *udp)
{
    while (udp->name.port == 0) {
        uint16_t port = (uint16_t)(FIRST_DYNAMIC_PORT + chance_next() % DYNAMIC_PORTS);

        udp->name.port = socket_at(port, NULL) < 0 ? port : 0;
    }
}

/* Life */

TAKE_OVER(int, socket, int family, int type, int protocol)
{
    int flags = type & (SOCK_NONBLOCK | SOCK_CLOEXEC);

    if (link_is_on() && (family == AF_PACKET || (family != AF_NETLINK && type - flags == SOCK_RAW)))
        link_give_up("it has a raw socket, which the preload library lacks");
    if (!link_is_on() || (family != AF_INET && family != AF_INET6) || type - flags != SOCK_DGRAM)
        return REAL(socket)(family, type, protocol);
    int descriptor = eventfd(0, flags);
    struct udp *udp = descriptor >= 0 && descriptor < MAX_DESCRIPTOR ? malloc(sizeof *udp) : NULL;

    if (!udp)
        link_give_up("it has too many descriptors");
    *udp = (struct udp){family, .timeout = FOREVER, .end = &udp->first};
    sockets[descriptor] = udp;
    sockets_end = descriptor >= sockets_end ? descriptor + 1 : sockets_end;
    return descriptor;
}

static void drop_first(struct udp *udp)
{
    struct datagram *datagram = udp->first;

    udp->first = datagram->next;
    udp->end = udp->first ? udp->end : &udp->first;
    udp->waiting -= sizeof *datagram + datagram->size;
    free(datagram);
}

TAKE_OVER(int, close, int descriptor)
{
    struct udp *udp = find(descriptor);

    while (udp && udp->first)
        drop_first(udp);
    if (udp)
        sockets[descriptor] = NULL;
    free(udp);
    return REAL(close)(descriptor);
}

TAKE_OVER(int, bind, int descriptor, const struct sockaddr *name, socklen_t size)
{
    struct udp *udp = find(descriptor);

    if (!udp)
        return REAL(bind)(descriptor, name, size);
    if (address_of(name).port != 0 && !udp->may_share_its_port &&
        socket_at(address_of(name).port, NULL) >= 0)
        return refuse(EADDRINUSE);
    udp->name = address_of(name);
    make_sure_of_a_port(udp);
    return 0;
}

TAKE_OVER(int, connect, int descriptor, const struct sockaddr *name, socklen_t size)
{
    struct udp *udp = find(descriptor);

    if (!udp)
        return REAL(connect)(descriptor, name, size);
    udp->peer = address_of(name);
    make_sure_of_a_port(udp);
    return 0;
}

TAKE_OVER(int, getsockname, int descriptor, struct sockaddr *name, socklen_t *room)
{
    const struct udp *udp = find(descriptor);

    return udp ? give_name(udp, udp->name, name, room) : REAL(getsockname)(descriptor, name, room);
}

TAKE_OVER(int, getpeername, int descriptor, struct sockaddr *name, socklen_t *room)
{
    const struct udp *udp = find(descriptor);

    if (!udp)
        return REAL(getpeername)(descriptor, name, room);
    return udp->peer.port != 0 ? give_name(udp, udp->peer, name, room) : refuse(ENOTCONN);
}

/* It has no segmentation offload, and takes most other options without effect. */
TAKE_OVER(int, setsockopt, int descriptor, int level, int option, const void *value, socklen_t size)
{
    struct udp *udp = find(descriptor);
    struct timeval timeout;

    if (!udp)
        return REAL(setsockopt)(descriptor, level, option, value, size);
    udp->may_share_its_port |=
        level == SOL_SOCKET && (option == SO_REUSEADDR || option == SO_REUSEPORT);
    if (level == SOL_SOCKET && option == SO_RCVTIMEO && size == sizeof timeout) {
        memcpy(&timeout, value, sizeof timeout);
        udp->timeout = (uint64_t)timeout.tv_sec * NANOSECONDS + (uint64_t)timeout.tv_usec * 1000;
        udp->timeout = udp->timeout > 0 ? udp->timeout : FOREVER;
    }
    return level == IPPROTO_UDP ? refuse(ENOPROTOOPT) : 0;
}

TAKE_OVER(int, getsockopt, int descriptor, int level, int option, void *value, socklen_t *room)
{
    const struct udp *udp = find(descriptor);

    if (!udp)
        return REAL(getsockopt)(descriptor, level, option, value, room);
    const int known[][2] = {{SO_TYPE, SOCK_DGRAM},
                            {SO_DOMAIN, udp->family},
                            {SO_ERROR, 0},
                            {SO_RCVBUF, BUFFER_SIZE},
                            {SO_SNDBUF, BUFFER_SIZE}};

    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        if (level == SOL_SOCKET && option == known[i][0] && *room >= sizeof(int)) {
            memcpy(value, &known[i][1], *room = sizeof(int));
            return 0;
        }
    }
    return refuse(ENOPROTOOPT);
}

/* Datagrams */

void sockets_deliver(struct srdlab_address from, uint16_t port, const uint8_t *bytes, size_t size)
{
    int descriptor = socket_at(port, &from);
    struct udp *udp = find(descriptor);
    struct datagram *datagram =
        udp && udp->waiting < BUFFER_SIZE ? malloc(sizeof *datagram + size) : NULL;

    if (!datagram)
        return;
    *datagram = (struct datagram){NULL, from, size};
    memcpy(datagram->bytes, bytes, size);
    *udp->end = datagram;
    udp->end = &datagram->next;
    udp->waiting += sizeof *datagram + size;
    eventfd_write(descriptor, 1);
}

TAKE_OVER(ssize_t, sendmsg, int descriptor, const struct msghdr *message, int flags)
{
    static uint8_t bytes[MAX_PAYLOAD];
    struct udp *udp = find(descriptor);
    size_t size = 0;

    if (!udp)
        return REAL(sendmsg)(descriptor, message, flags);
    struct srdlab_address to = message->msg_name ? address_of(message->msg_name) : udp->peer;

    if (to.port == 0)
        return refuse(EDESTADDRREQ);
    for (size_t i = 0; i < message->msg_iovlen; i++) {
        const struct iovec *part = &message->msg_iov[i];

        if (part->iov_len > MAX_PAYLOAD - size)
            return refuse(EMSGSIZE);
        if (part->iov_len > 0)
            memcpy(bytes + size, part->iov_base, part->iov_len);
        size += part->iov_len;
    }
    make_sure_of_a_port(udp);
    link_send(to, udp->name.port, bytes, size);
    return (ssize_t)size;
}

static size_t scatter(const struct datagram *datagram, const struct msghdr *message)
{
    size_t size = 0;

    for (size_t i = 0; i < message->msg_iovlen && size < datagram->size; i++) {
        const struct iovec *part = &message->msg_iov[i];
        size_t length =
            part->iov_len < datagram->size - size ? part->iov_len : datagram->size - size;

        memcpy(part->iov_base, datagram->bytes + size, length);
        size += length;
    }
    return size;
}

TAKE_OVER(ssize_t, recvmsg, int descriptor, struct msghdr *message, int flags)
{
    struct udp *udp = find(descriptor);
    eventfd_t unused;

    if (!udp)
        return REAL(recvmsg)(descriptor, message, flags);
    if (!udp->first && !(flags & MSG_DONTWAIT) && !(fcntl(descriptor, F_GETFL) & O_NONBLOCK))
        waits_until_readable(descriptor, udp->timeout);
    if (!udp->first || flags & MSG_ERRQUEUE)
        return refuse(EAGAIN);
    size_t whole = udp->first->size;
    size_t size = scatter(udp->first, message);

    give_name(udp, udp->first->from, message->msg_name, &message->msg_namelen);
    message->msg_controllen = 0;
    message->msg_flags = size < whole ? MSG_TRUNC : 0;
    if (!(flags & MSG_PEEK))
        drop_first(udp);
    if (!udp->first)
        eventfd_read(descriptor, &unused);
    return (ssize_t)(flags & MSG_TRUNC ? whole : size);
}

bool sockets_has(int descriptor)
{
    return find(descriptor) != NULL;
}
