#include "outbox.h"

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
    size_t first;
    size_t count;
};

static struct srd_datagram *slot(struct srd_outbox *outbox, struct run run, size_t index)
{
    return &outbox->slots[(run.first + index) % (SRD_MAX_SEGMENTS + 1)];
}

void srd_outbox_init(struct srd_outbox *outbox)
{
    const int none = 0;

    /* An older kernel would ignore the size, and send a run as one datagram. */
    bool can_segment =
        setsockopt(outbox->sockets[0], SOL_UDP, UDP_SEGMENT, &none, sizeof none) == 0;

    outbox->longest_run = can_segment ? SRD_MAX_SEGMENTS : 1;
}

static bool send_one(const struct srd_outbox *outbox, const struct srd_datagram *datagram)
{
    union srd_sockaddr name;
    socklen_t length = srd_sockaddr_from(&datagram->to, &name);

    return sendto(outbox->sockets[datagram->path], datagram->bytes, datagram->size, 0, &name.any,
                  length) >= 0;
}

/* False if the datagrams might still go one by one. */
static bool send_segments(struct srd_outbox *outbox, struct run run)
{
    struct srd_datagram *first = slot(outbox, run, 0);
    const uint16_t size = (uint16_t)first->size;
    struct iovec pieces[SRD_MAX_SEGMENTS];
    union srd_sockaddr name;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof size)] = {0};
    struct msghdr message = {
        .msg_name = &name,
        .msg_namelen = srd_sockaddr_from(&first->to, &name),
        .msg_iov = pieces,
        .msg_iovlen = run.count,
        .msg_control = control,
        .msg_controllen = sizeof control,
    };
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);

    for (size_t i = 0; i < run.count; i++)
        pieces[i] = (struct iovec){slot(outbox, run, i)->bytes, size};
    if (run.count * size <= sizeof first->bytes) { /* The kernel is slow over small pieces. */
        for (size_t i = 1; i < run.count; i++)
            memcpy(first->bytes + i * size, pieces[i].iov_base, size);
        pieces[0].iov_len = run.count * size;
        message.msg_iovlen = 1;
    }
    header->cmsg_len = CMSG_LEN(sizeof size);
    header->cmsg_level = SOL_UDP;
    header->cmsg_type = UDP_SEGMENT;
    memcpy(CMSG_DATA(header), &size, sizeof size);
    return sendmsg(outbox->sockets[first->path], &message, 0) >= 0 ||
           (errno != EIO && errno != EINVAL && errno != EMSGSIZE);
}

/* A refusal tells against segmentation only if the same datagrams go singly, since many kernels
 * give EINVAL also for one above the route's MTU. Then the route takes no segments, as with IPsec,
 * or the kernel counts the headers towards its limit, as before Linux 5.16. Halving suits both. */
static void send_run(struct srd_outbox *outbox, struct run run)
{
    bool any_went = false;

    if (run.count > 1 && send_segments(outbox, run))
        return;
    for (size_t i = 0; i < run.count; i++)
        any_went |= send_one(outbox, slot(outbox, run, i));
    if (run.count > 1 && any_went)
        outbox->longest_run /= 2;
}

static bool next_can_join(struct srd_outbox *outbox, struct run run)
{
    const struct srd_datagram *first = slot(outbox, run, 0);
    const struct srd_datagram *next = slot(outbox, run, run.count);

    return run.count < outbox->longest_run && next->path == first->path &&
           next->size == first->size && (run.count + 1) * next->size <= MAX_RUN_BYTES &&
           memcmp(&next->to, &first->to, sizeof next->to) == 0;
}

void srd_outbox_send(struct srd_outbox *outbox, struct srd_device *device, srd_time now)
{
    struct run run = {0};

    while (srd_device_output(device, now, slot(outbox, run, run.count))) {
        if (run.count > 0 && !next_can_join(outbox, run)) {
            send_run(outbox, run);
            run = (struct run){run.first + run.count, 0};
            now = srd_udp_now();
        }
        run.count++;
    }
    send_run(outbox, run);
}
