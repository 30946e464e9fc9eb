/* The kernel's TCP with TCP_NODELAY, and one write for each message. */
#include "peer.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>

static int listener = -1;
static int connection = -1;
static size_t size;
static size_t written;   /* bytes of the message that is being sent */
static size_t left_over; /* bytes of a message that has come in part */
static bool is_full;

void peer_open(const struct peer_config *config)
{
    const int on = 1;
    int tcp = peer_socket(config, SOCK_STREAM);

    size = config->size;
    peer_require(setsockopt(tcp, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0, "TCP_NODELAY");
    *(config->is_server ? &listener : &connection) = tcp;
    if (config->is_server)
        peer_require(listen(tcp, 1) == 0, "listen");
    else
        peer_require(connect(tcp, (const struct sockaddr *)&config->other, sizeof config->other) ==
                             0 ||
                         errno == EINPROGRESS,
                     "connect");
}

bool peer_send(void)
{
    ssize_t count = send(connection, peer_outgoing + written, size - written, MSG_NOSIGNAL);

    written = count > 0 ? (written + (size_t)count) % size : written;
    is_full = count <= 0 || written > 0;
    return !is_full;
}

uint64_t peer_work(uint64_t wait)
{
    static uint8_t bytes[1 << 18];
    struct pollfd watch = {connection < 0 ? listener : connection, POLLIN | (is_full ? POLLOUT : 0),
                           0};

    if (wait > 0)
        ppoll(&watch, 1, &(struct timespec){(time_t)(wait / SECOND), (long)(wait % SECOND)}, NULL);
    if (connection < 0)
        connection = accept4(listener, NULL, NULL, SOCK_NONBLOCK);
    ssize_t count = recv(connection, bytes, sizeof bytes, 0);

    if (count == 0 || (count < 0 && errno == ECONNRESET))
        exit(0);
    size_t total = left_over + (size_t)MAX(count, 0);

    left_over = total % size;
    return total / size;
}
