#include "tx_batch.h"

#include "sockaddr.h"

#include <errno.h>
#include <netinet/udp.h>
#include <srd/udp.h>
#include <string.h>

enum {
    MAX_RUN_BYTES = 65535 - 48, /* what one IP packet holds, in either version */
};

/* Slots in a ring, so that the datagram which ends one run can begin the next. */
struct run {
    size_t first; /* The first slot, modulo the size of the ring. */
    size_t count; /* The number of datagrams. */
};

static struct srd_datagram *slot(struct srd_tx_batch *tx, struct run run, size_t index)
{
    return &tx->slots[(run.first + index) % (SRD_MAX_SEGMENTS + 1)];
}

void srd_tx_batch_init(struct srd_tx_batch *tx)
{
    const int none = 0;

    /* An older kernel would ignore the size, and send a run as one datagram. */
    bool can_segment = setsockopt(tx->sockets[0], SOL_UDP, UDP_SEGMENT, &none, sizeof none) == 0;

    tx->longest_run = can_segment ? SRD_MAX_SEGMENTS : 1;
}

static bool send_one(const struct srd_tx_batch *tx, const struct srd_datagram *datagram)
{
    union srd_sockaddr name;
    socklen_t length = srd_sockaddr_from(&datagram->to, &name);

    return sendto(tx->sockets[datagram->path], datagram->bytes, datagram->size, 0, &name.any,
                  length) >= 0;
}

/* Returns false if the datagrams might still go one by one. */
static bool send_segments(struct srd_tx_batch *tx, struct run run)
{
    struct srd_datagram *first = slot(tx, run, 0);
    const uint16_t size = (uint16_t)first->size;
    struct iovec segments[SRD_MAX_SEGMENTS];
    union srd_sockaddr name;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof size)] = {0};
    struct msghdr message = {
        .msg_name = &name,
        .msg_namelen = srd_sockaddr_from(&first->to, &name),
        .msg_iov = segments,
        .msg_iovlen = run.count,
        .msg_control = control,
        .msg_controllen = sizeof control,
    };
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);

    for (size_t i = 0; i < run.count; i++)
        segments[i] = (struct iovec){slot(tx, run, i)->bytes, size};
    if (run.count * size <= sizeof first->bytes) { /* The kernel is slow over small iovecs. */
        for (size_t i = 1; i < run.count; i++)
            memcpy(first->bytes + i * size, segments[i].iov_base, size);
        segments[0].iov_len = run.count * size;
        message.msg_iovlen = 1;
    }
    header->cmsg_len = CMSG_LEN(sizeof size);
    header->cmsg_level = SOL_UDP;
    header->cmsg_type = UDP_SEGMENT;
    memcpy(CMSG_DATA(header), &size, sizeof size);
    return sendmsg(tx->sockets[first->path], &message, 0) >= 0 ||
           (errno != EIO && errno != EINVAL && errno != EMSGSIZE);
}

/* If the kernel refuses a run, its datagrams are sent one by one. Only if that works was GSO at
 * fault, since many kernels also give EINVAL for a datagram above the route's MTU. In that case the
 * route does not support GSO, as with IPsec, or the kernel counts the headers towards its limit, as
 * before Linux 5.16. Halving the longest run suits both. */
static void send_run(struct srd_tx_batch *tx, struct run run)
{
    bool any_sent = false;

    if (run.count > 1 && send_segments(tx, run))
        return;
    for (size_t i = 0; i < run.count; i++)
        any_sent |= send_one(tx, slot(tx, run, i));
    if (run.count > 1 && any_sent)
        tx->longest_run /= 2;
}

static bool next_can_join(struct srd_tx_batch *tx, struct run run)
{
    const struct srd_datagram *first = slot(tx, run, 0);
    const struct srd_datagram *next = slot(tx, run, run.count);

    return run.count < tx->longest_run && next->path == first->path && next->size == first->size &&
           (run.count + 1) * next->size <= MAX_RUN_BYTES &&
           memcmp(&next->to, &first->to, sizeof next->to) == 0;
}

void srd_tx_batch_send(struct srd_tx_batch *tx, struct srd_device *device, srd_time now)
{
    struct run run = {0};

    while (srd_device_output(device, now, slot(tx, run, run.count))) {
        if (run.count > 0 && !next_can_join(tx, run)) {
            send_run(tx, run);
            run = (struct run){run.first + run.count, 0};
            now = srd_udp_now();
        }
        run.count++;
    }
    send_run(tx, run);
}
