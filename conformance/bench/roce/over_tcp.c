/* The kernel's TCP with its defaults and TCP_NODELAY, which soft iWARP sets too. The messages that
 * are ready together go in one write. */
#include "transfer.h"

#include <errno.h>
#include <netinet/tcp.h>

static uint8_t *queued;   /* the end of what is posted */
static uint8_t *written;  /* the end of what the kernel has taken */
static uint8_t *received; /* the end of what has come */
static uint32_t next_to_deliver;

static int bound_socket(const struct sockaddr_in *address)
{
    const int on = 1;
    int tcp = socket(AF_INET, SOCK_STREAM, 0);

    sample_require(tcp >= 0 && setsockopt(tcp, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0 &&
                       bind(tcp, (const struct sockaddr *)address, sizeof *address) == 0,
                   "a TCP socket");
    return tcp;
}

static void open_tcp(struct transfer *transfer)
{
    const struct sockaddr_in *server = &transfer->addresses[RECEIVER];
    int listener = bound_socket(server);
    int sender = bound_socket(&transfer->addresses[SENDER]);

    sample_require(listen(listener, 1) == 0, "listen");
    sample_require(connect(sender, (const struct sockaddr *)server, sizeof *server) == 0,
                   "connect");
    int receiver = accept(listener, NULL, NULL);

    sample_require(receiver >= 0, "accept");
    transfer->watches[SENDER] = (struct pollfd){.fd = sender};
    transfer->watches[RECEIVER] = (struct pollfd){.fd = receiver, .events = POLLIN};
    queued = written = transfer->buffers[SENDER];
    received = transfer->buffers[RECEIVER];
}

static void send_tcp(struct transfer *transfer, uint32_t number)
{
    queued = transfer_slot(transfer, SENDER, number + 1);
}

static size_t moved(ssize_t count, const char *what)
{
    sample_require(count >= 0 || errno == EAGAIN, what);
    return (size_t)MAX(count, 0);
}

static uint64_t work_tcp(struct transfer *transfer)
{
    struct pollfd *watches = transfer->watches;
    size_t room = (size_t)(transfer_slot(transfer, RECEIVER, transfer->count) - received);

    if (written < queued)
        written += moved(send(watches[SENDER].fd, written, (size_t)(queued - written),
                              MSG_DONTWAIT | MSG_NOSIGNAL),
                         "send");
    watches[SENDER].events = written < queued ? POLLOUT : 0;
    received += moved(recv(watches[RECEIVER].fd, received, room, MSG_DONTWAIT), "recv");
    for (; transfer_slot(transfer, RECEIVER, next_to_deliver + 1) <= received; next_to_deliver++)
        transfer_deliver(transfer, transfer_slot(transfer, RECEIVER, next_to_deliver),
                         transfer_length(transfer, next_to_deliver));
    return NEVER;
}

const struct transport tcp_transport = {"tcp", open_tcp, send_tcp, work_tcp};
