/* The kernel's TCP with TCP_NODELAY, as an application that cares for speed uses it: the
 * messages that are ready together go in one write. */
#include "peer.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>

enum {
    BUFFER_SIZE = 256 << 10, /* for one write or read */
};

static int listener = -1;
static int connection = -1;
static size_t size;
static uint8_t outgoing[BUFFER_SIZE];
static size_t queued;    /* bytes in `outgoing` */
static size_t written;   /* those of them that the kernel has taken */
static size_t left_over; /* bytes of a message that has come in part */

void peer_open(const struct peer_config *config)
{
    const int on = 1;
    int tcp = peer_socket(config, SOCK_STREAM);

    size = config->size;
    sample_require(setsockopt(tcp, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0, "TCP_NODELAY");
    *(config->is_server ? &listener : &connection) = tcp;
    if (config->is_server)
        sample_require(listen(tcp, 1) == 0, "listen");
    else
        sample_require(
            connect(tcp, (const struct sockaddr *)&config->other, sizeof config->other) == 0 ||
                errno == EINPROGRESS,
            "connect");
}

bool peer_send(void)
{
    if (queued + size > sizeof outgoing)
        return false;
    memcpy(outgoing + queued, peer_outgoing, size);
    queued += size;
    return true;
}

/* Returns whether it has made room for more messages. */
static bool flush(void)
{
    if (queued == 0)
        return false;
    ssize_t count = send(connection, outgoing + written, queued - written, MSG_NOSIGNAL);

    written += (size_t)MAX(count, 0);
    if (written < queued)
        return false;
    written = queued = 0;
    return true;
}

uint64_t peer_work(uint64_t wait)
{
    static uint8_t bytes[BUFFER_SIZE];
    bool has_made_room = flush();
    struct pollfd watch = {connection < 0 ? listener : connection,
                           POLLIN | (queued > 0 ? POLLOUT : 0), 0};

    if (wait > 0 && !has_made_room)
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
