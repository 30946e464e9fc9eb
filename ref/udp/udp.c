#include <srd/udp.h>

#include "objects/config.h"
#include "process_env.h"
#include "rx_batch.h"
#include "tx_batch.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define QUIET_TIME (5 * SRD_US)

enum {
    MAX_BATCHES_PER_POLL = 8, /* so that a flood cannot keep the caller away from its CQs */
    RECEIVE_BUFFER_SIZE = 8 << 20,
};

struct srd_udp {
    struct srd_device *device;  /* The protocol engine. */
    struct srd_udp_host host;   /* How to reach the application's memory. */
    struct srd_address address; /* With the port that the kernel gave. */
    uint32_t path_count;        /* How many of tx.sockets have been opened. */
    srd_time quiet_until;       /* QUIET_TIME after the socket was last found empty. */
    struct srd_rx_batch rx;     /* The socket that receives, and its buffers. */
    struct srd_tx_batch tx;     /* The sockets that send, and their buffers. */
};

srd_time srd_udp_now(void)
{
    struct timespec now;

    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (srd_time)now.tv_sec * SRD_SECOND + (srd_time)now.tv_nsec;
}

int srd_udp_config_toward(struct srd_config *config, const struct srd_address *peer)
{
    union srd_sockaddr name;
    socklen_t length = srd_sockaddr_from(peer, &name);
    bool v4 = srd_address_is_ipv4(peer);
    int fd = socket(name.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    int mtu = 0;
    socklen_t mtu_size = sizeof mtu;
    int error;

    if (fd < 0)
        return errno;
    if (connect(fd, &name.any, length) != 0 ||
        getsockopt(fd, v4 ? IPPROTO_IP : IPPROTO_IPV6, v4 ? IP_MTU : IPV6_MTU, &mtu, &mtu_size) !=
            0)
        error = errno;
    else
        error = srd_socket_address(fd, &config->address);
    close(fd);
    if (error)
        return error;
    config->address.port = 0;
    config->mtu = (uint32_t)mtu;
    return 0;
}

/* SRD-PKT-4 */
static int forbid_fragments(int fd, bool v4)
{
    int mode = IP_PMTUDISC_DO; /* IPv6 has the same value */

    return setsockopt(fd, v4 ? IPPROTO_IP : IPPROTO_IPV6, v4 ? IP_MTU_DISCOVER : IPV6_MTU_DISCOVER,
                      &mode, sizeof mode);
}

/* `*fd` is the caller's to close, even on failure. The kernel caps the buffer's size. */
static int open_socket(const struct srd_address *address, int receive_buffer, int *fd)
{
    union srd_sockaddr name;
    socklen_t length = srd_sockaddr_from(address, &name);

    *fd = socket(name.any.sa_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (*fd < 0 || forbid_fragments(*fd, srd_address_is_ipv4(address)) != 0 ||
        setsockopt(*fd, SOL_SOCKET, SO_RCVBUF, &receive_buffer, sizeof receive_buffer) != 0 ||
        bind(*fd, &name.any, length) != 0)
        return errno;
    return 0;
}

static bool is_wildcard(const struct srd_address *address)
{
    static const uint8_t zeros[sizeof address->ip];
    size_t prefix = srd_address_is_ipv4(address) ? 12 : 0;

    return memcmp(address->ip + prefix, zeros, sizeof zeros - prefix) == 0;
}

static int start(struct srd_udp *udp, struct srd_config config)
{
    struct srd_env env = srd_process_env;
    struct srd_address any_port = config.address;
    int error = open_socket(&config.address, RECEIVE_BUFFER_SIZE, &udp->rx.socket);

    if (!error)
        error = srd_socket_address(udp->rx.socket, &udp->address);
    if (!error && config.extensions & SRD_EXTENSION_ECN)
        error = srd_rx_batch_read_ecn(&udp->rx, srd_address_is_ipv4(&config.address));
    config.address = udp->address;
    env.context = udp->host.context;
    env.read = udp->host.read;
    env.write = udp->host.write;
    if (!error)
        error = srd_device_create(&config, &env, &udp->device);
    any_port.port = 0;
    while (!error && udp->path_count < config.paths)
        error = open_socket(&any_port, 0, &udp->tx.sockets[udp->path_count++]);
    if (error)
        return error;
    srd_rx_batch_init(&udp->rx);
    srd_tx_batch_init(&udp->tx);
    return 0;
}

int srd_udp_open(const struct srd_config *config, struct srd_udp **udp)
{
    const struct srd_udp_host host = {NULL, srd_process_env.read, srd_process_env.write, NULL};

    return srd_udp_open_hosted(config, &host, udp);
}

int srd_udp_open_hosted(const struct srd_config *config, const struct srd_udp_host *host,
                        struct srd_udp **udp)
{
    if (is_wildcard(&config->address))
        return EINVAL;
    struct srd_udp *opened = calloc(1, sizeof *opened);

    if (!opened)
        return ENOMEM;
    opened->host = *host;
    int error = start(opened, srd_config_upgraded(config));

    if (error)
        srd_udp_close(opened);
    else
        *udp = opened;
    return error;
}

void srd_udp_close(struct srd_udp *udp)
{
    if (!udp)
        return;
    for (uint32_t i = 0; i < udp->path_count; i++) {
        if (udp->tx.sockets[i] >= 0)
            close(udp->tx.sockets[i]);
    }
    if (udp->rx.socket >= 0)
        close(udp->rx.socket);
    srd_device_destroy(udp->device);
    free(udp);
}

struct srd_device *srd_udp_device(const struct srd_udp *udp)
{
    return udp->device;
}

const struct srd_address *srd_udp_address(const struct srd_udp *udp)
{
    return &udp->address;
}

int srd_udp_descriptor(const struct srd_udp *udp)
{
    return udp->rx.socket;
}

static int receive(struct srd_udp *udp, int most)
{
    int count = srd_rx_batch_receive(&udp->rx, most);

    if (count >= 0 && udp->host.before_input)
        udp->host.before_input(udp->host.context);
    srd_rx_batch_deliver(&udp->rx, count, udp->device);
    return count;
}

/* It receives before it sends, so that no timer fires for a reply that has already arrived. A
 * caller that found the socket empty a moment ago runs no such risk, and sends first to save
 * latency. */
static int exchange(struct srd_udp *udp)
{
    srd_time now = srd_udp_now();
    int count = SRD_RX_BATCH_SIZE;
    bool sends_first = now < udp->quiet_until;

    if (sends_first) {
        srd_tx_batch_send(&udp->tx, udp->device, now);
        count = receive(udp, 1);
    } else {
        for (int i = 0; i < MAX_BATCHES_PER_POLL && count == SRD_RX_BATCH_SIZE; i++)
            count = receive(udp, SRD_RX_BATCH_SIZE);
    }
    if (count < 0)
        return errno;
    if (count == 0)
        udp->quiet_until = now + QUIET_TIME;
    /* A second round of sending needs something new: a datagram, or WRs from the host. */
    if (!sends_first || count > 0 || udp->host.before_input)
        srd_tx_batch_send(&udp->tx, udp->device, count == 0 ? now : srd_udp_now());
    return 0;
}

/* Grows with anything that the caller may be waiting for, a peer's WRITE included. */
static uint64_t activity_count(const struct srd_udp *udp)
{
    return srd_device_completions(udp->device) + srd_device_counters(udp->device)->rx_pkts;
}

int srd_udp_poll(struct srd_udp *udp, srd_time timeout)
{
    uint64_t before = activity_count(udp);
    int error = exchange(udp);

    if (error || timeout == 0 || activity_count(udp) != before)
        return error;
    srd_time now = srd_udp_now();
    srd_time deadline = srd_device_deadline(udp->device);
    srd_time wait = deadline > now ? deadline - now : 0;

    if (wait > timeout)
        wait = timeout;
    struct timespec limit = {(time_t)(wait / SRD_SECOND), (long)(wait % SRD_SECOND)};
    struct pollfd readable = {.fd = udp->rx.socket, .events = POLLIN};

    if (ppoll(&readable, 1, &limit, NULL) < 0 && errno != EINTR)
        return errno;
    return exchange(udp);
}
