#include "loopback.h"

#include "common/monotonic.h"
#include "common/program.h"

#include <errno.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

enum {
    LAST_IP_BYTE = 15,
    OWN_HALF = 128, /* the IUTs bind addresses in the upper half of the /24 block */
    TRIES = 8,
    MAX_SOURCES = 8192,
    RECEIVE_BUFFER_SIZE = 8 << 20,
    LARGEST_DATAGRAM = 1 << 16,
};

struct source {
    struct key key; /* its address */
    int socket;
};

struct loopback {
    struct medium medium;
    int listeners[MEDIUM_MAX_HOSTS];
    GHashTable *sources;
    struct epoll_event ready[MEDIUM_MAX_HOSTS];
    int ready_count;
    uint8_t datagram[LARGEST_DATAGRAM];
};

/* Returns -1 with errno set on failure. */
static int open_bound_socket(const struct srdlab_address *address)
{
    struct sockaddr_in name = address_socket_name(address);
    int udp = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (udp < 0 || bind(udp, (const struct sockaddr *)&name, sizeof name) == 0)
        return udp;
    int cause = errno;

    close(udp);
    errno = cause;
    return -1;
}

/* The data that epoll returns for a socket. */
struct socket_tag {
    int socket;
    uint16_t port;
    uint8_t last_ip_byte;
};

/* Adds the socket to the epoll set, and returns it. Sockets for sending are added too, because a
 * stack may reply to a packet's source port. */
static int listen_on(struct loopback *self, int udp, const struct srdlab_address *address)
{
    const int yes = 1;
    const int buffer = RECEIVE_BUFFER_SIZE;
    struct socket_tag tag = {udp, address->port, address->ip[LAST_IP_BYTE]};
    struct epoll_event event = {.events = EPOLLIN};

    memcpy(&event.data, &tag, sizeof tag);
    setsockopt(udp, SOL_SOCKET, SO_TIMESTAMPNS, &yes, sizeof yes);
    setsockopt(udp, IPPROTO_IP, IP_RECVTOS, &yes, sizeof yes);
    setsockopt(udp, SOL_SOCKET, SO_RCVBUF, &buffer, sizeof buffer);
    epoll_ctl(self->medium.descriptor, EPOLL_CTL_ADD, udp, &event);
    return udp;
}

static void free_source(void *source)
{
    close(((struct source *)source)->socket);
    g_free(source);
}

/* Returns a socket to send from that address. If another program has bound that port on every
 * address, it uses any free port. */
static int socket_for(struct loopback *self, struct srdlab_address from)
{
    for (unsigned i = 0; i < self->medium.layout.hosts; i++) {
        if (address_equal(&from, &self->medium.as_peer[i]))
            return self->listeners[i];
    }
    struct source *source = key_table_find(self->sources, &from, 0);

    if (source)
        return source->socket;
    self->ready_count = 0; /* some of those may be closed here */
    if (g_hash_table_size(self->sources) == MAX_SOURCES)
        g_hash_table_remove_all(self->sources);
    int udp = open_bound_socket(&from);

    if (udp < 0 && errno == EMFILE)
        g_hash_table_remove_all(self->sources);
    if (udp < 0)
        udp = open_bound_socket(&from);
    source = key_table_get(self->sources, &from, 0, sizeof *source);
    from.port = 0;
    return source->socket =
               listen_on(self, udp >= 0 ? udp : open_bound_socket(&from), &source->key.address);
}

static void send_to(struct medium *medium, unsigned host, const struct srdlab_address *from,
                    uint16_t port, struct srdlab_bytes data, enum ecn_codepoint ecn)
{
    struct sockaddr_in to = address_socket_name(&medium->own[host]);
    int udp = socket_for((struct loopback *)medium, *from);
    const int tos = (int)ecn;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof tos)] = {0};
    struct iovec vector = {(void *)data.data, data.size};
    struct msghdr message = {&to, sizeof to, &vector, 1, control, sizeof control, 0};
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);

    header->cmsg_len = CMSG_LEN(sizeof tos);
    header->cmsg_level = IPPROTO_IP;
    header->cmsg_type = IP_TOS;
    memcpy(CMSG_DATA(header), &tos, sizeof tos);
    to.sin_port = htons(port);
    if (sendmsg(udp, &message, 0) < 0)
        medium->drops++;
}

static void read_ancillary(struct msghdr *message, struct medium_packet *packet)
{
    struct timespec stamp;

    for (struct cmsghdr *header = CMSG_FIRSTHDR(message); header;
         header = CMSG_NXTHDR(message, header)) {
        if (header->cmsg_level == IPPROTO_IP && header->cmsg_type == IP_TOS) {
            packet->ecn = *CMSG_DATA(header) & ECN_MASK;
        } else if (header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_TIMESTAMPNS) {
            memcpy(&stamp, CMSG_DATA(header), sizeof stamp);
            packet->time =
                monotonic_from_timestamp((uint64_t)stamp.tv_sec, (uint64_t)stamp.tv_nsec);
        }
    }
}

/* Returns false if no datagram is waiting. For one from an unknown sender, `host` is out of
 * range. */
static bool read_one(struct loopback *self, epoll_data_t ready, struct medium_packet *packet)
{
    struct socket_tag tag;

    memcpy(&tag, &ready, sizeof tag);
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct timespec)) + CMSG_SPACE(1)];
    struct sockaddr_in from;
    struct iovec vector = {self->datagram, sizeof self->datagram};
    struct msghdr message = {&from, sizeof from, &vector, 1, control, sizeof control, 0};
    ssize_t size = recvmsg(tag.socket, &message, 0);

    if (size < 0)
        return false;
    *packet = (struct medium_packet){
        .from = address_from((const uint8_t *)&from.sin_addr, sizeof from.sin_addr,
                             ntohs(from.sin_port)),
        .to = self->medium.as_peer[0],
        .data = {self->datagram, (size_t)size},
    };
    read_ancillary(&message, packet);
    packet->to.ip[LAST_IP_BYTE] = tag.last_ip_byte;
    packet->to.port = tag.port;
    while (packet->host < self->medium.layout.hosts &&
           !address_same_ip(&self->medium.own[packet->host], &packet->from))
        packet->host++;
    return true;
}

/* Takes the sockets in turn, so that a busy one holds no other up. */
static bool receive(struct medium *medium, struct medium_packet *packet)
{
    struct loopback *self = (struct loopback *)medium;

    for (;;) {
        if (self->ready_count <= 0)
            self->ready_count = epoll_wait(medium->descriptor, self->ready, MEDIUM_MAX_HOSTS, 0);
        if (self->ready_count <= 0)
            return false;
        if (read_one(self, self->ready[--self->ready_count].data, packet) &&
            packet->host < medium->layout.hosts)
            return true;
    }
}

static uint64_t count_drops(struct medium *medium)
{
    return medium->drops + medium_socket_drops("/proc/net/snmp");
}

static void stop_listening(struct loopback *self, unsigned count)
{
    while (count > 0)
        close(self->listeners[--count]);
}

static void close_medium(struct medium *medium)
{
    struct loopback *self = (struct loopback *)medium;

    stop_listening(self, medium->layout.hosts);
    g_hash_table_unref(self->sources);
    close(medium->descriptor);
    g_free(self);
}

/* Returns false with errno set, as when another run has chosen the same block. */
static bool listen_in_a_block(struct loopback *self)
{
    struct medium *medium = &self->medium;
    uint8_t ip[] = {127, (uint8_t)g_random_int_range(64, 255), (uint8_t)g_random_int(), 0};

    for (unsigned i = 0; i < medium->layout.hosts; i++) {
        const struct srdlab_address *logical = &medium->layout.addresses[i];

        ip[3] = (uint8_t)(1 + address_host_number(logical));
        medium->as_peer[i] = address_from(ip, sizeof ip, logical->port);
        ip[3] += OWN_HALF;
        medium->own[i] = address_from(ip, sizeof ip, logical->port);
        self->listeners[i] = open_bound_socket(&medium->as_peer[i]);
        if (self->listeners[i] < 0) {
            stop_listening(self, i);
            return false;
        }
        listen_on(self, self->listeners[i], &medium->as_peer[i]);
    }
    return true;
}

struct medium *loopback_open(const struct layout *layout, GError **error)
{
    if (!address_is_ipv4(&layout->addresses[0])) {
        fail_as(error, ERROR_UNSUPPORTED, "the live fabric has no IPv6");
        return NULL;
    }
    struct loopback *self = g_new0(struct loopback, 1);

    program_allow_many_files();
    /* Workers are forked, so without a new seed they would all choose the same blocks. */
    g_random_set_seed((guint32)(monotonic_now() ^ (uint64_t)getpid() << 16));
    self->medium = (struct medium){epoll_create1(EPOLL_CLOEXEC), *layout,
                                   .receive = receive,           .send = send_to,
                                   .count_drops = count_drops,   .close = close_medium};
    self->sources = key_table_new(free_source);
    for (int i = 0; i < TRIES; i++) {
        if (listen_in_a_block(self))
            return &self->medium;
    }
    fail(error, "cannot listen on UDP ports %u to %u of the loopback interface: %s",
         layout->addresses[0].port, layout->addresses[layout->hosts - 1].port, g_strerror(errno));
    self->medium.layout.hosts = 0;
    close_medium(&self->medium);
    return NULL;
}
