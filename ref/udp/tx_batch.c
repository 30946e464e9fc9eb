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

/* The header of one sendmsg call, with what it points to. */
struct envelope {
    struct msghdr message;   /* Its msg_controllen is what has been used of `control`. */
    union srd_sockaddr name; /* The destination. */
    /* The TOS byte or traffic class, and GSO's segment size. */
    _Alignas(struct cmsghdr) char control[2 * CMSG_SPACE(sizeof(int))];
};

static void add_control(struct envelope *envelope, int level, int type, const void *value,
                        size_t size)
{
    const struct cmsghdr header = {
        .cmsg_len = CMSG_LEN(size), .cmsg_level = level, .cmsg_type = type};
    char *at = envelope->control + envelope->message.msg_controllen;

    memcpy(at, &header, sizeof header);
    memcpy(at + CMSG_LEN(0), value, size);
    envelope->message.msg_controllen += CMSG_SPACE(size);
}

/* The codepoint goes with each call, since one socket serves contexts with and without ECN. */
static void address_envelope(struct envelope *envelope, const struct srd_datagram *datagram)
{
    const int ecn = (int)datagram->ecn;
    bool v4 = srd_address_is_ipv4(&datagram->to);

    *envelope = (struct envelope){0};
    envelope->message.msg_name = &envelope->name;
    envelope->message.msg_namelen = srd_sockaddr_from(&datagram->to, &envelope->name);
    envelope->message.msg_control = envelope->control;
    if (ecn != SRD_NOT_ECT)
        add_control(envelope, v4 ? IPPROTO_IP : IPPROTO_IPV6, v4 ? IP_TOS : IPV6_TCLASS, &ecn,
                    sizeof ecn);
}

static bool call_kernel(int socket, const struct msghdr *message)
{
    if (message->msg_controllen > 0)
        return sendmsg(socket, message, 0) >= 0;
    /* The kernel has less to copy for this call. */
    return sendto(socket, message->msg_iov->iov_base, message->msg_iov->iov_len, 0,
                  (const struct sockaddr *)message->msg_name, message->msg_namelen) >= 0;
}

/* Each socket is connected to its first destination, which saves looking that route up every time.
 * It can still send to any other. But an ICMP error about an earlier datagram then fails the
 * socket's next call, so a call whose error could be such a one is repeated. */
static bool send_envelope(struct srd_tx_batch *tx, const struct srd_datagram *datagram,
                          struct envelope *envelope)
{
    int socket = tx->sockets[datagram->path];
    struct srd_address *peer = &tx->peers[datagram->path];
    struct msghdr *message = &envelope->message;

    if (peer->port == 0 && connect(socket, &envelope->name.any, message->msg_namelen) == 0)
        *peer = datagram->to;
    if (memcmp(peer, &datagram->to, sizeof *peer) == 0) {
        message->msg_name = NULL;
        message->msg_namelen = 0;
    }
    if (call_kernel(socket, message))
        return true;
    return errno != EAGAIN && errno != EINVAL && errno != EIO && call_kernel(socket, message);
}

static bool send_one(struct srd_tx_batch *tx, struct srd_datagram *datagram)
{
    struct iovec bytes = {datagram->bytes, datagram->size};
    struct envelope envelope;

    address_envelope(&envelope, datagram);
    envelope.message.msg_iov = &bytes;
    envelope.message.msg_iovlen = 1;
    return send_envelope(tx, datagram, &envelope);
}

/* Returns false if the datagrams might still go one by one. */
static bool send_segments(struct srd_tx_batch *tx, struct run run)
{
    struct srd_datagram *first = slot(tx, run, 0);
    const uint16_t size = (uint16_t)first->size;
    struct iovec segments[SRD_MAX_SEGMENTS];
    struct envelope envelope;

    address_envelope(&envelope, first);
    add_control(&envelope, SOL_UDP, UDP_SEGMENT, &size, sizeof size);
    envelope.message.msg_iov = segments;
    envelope.message.msg_iovlen = run.count;
    segments[0] = (struct iovec){first->bytes, size};
    for (size_t i = 1; i < run.count; i++)
        segments[i] = (struct iovec){slot(tx, run, i)->bytes, size};
    if (run.count * size <= sizeof first->bytes) { /* The kernel is slow over small iovecs. */
        for (size_t i = 1; i < run.count; i++)
            memcpy(first->bytes + i * size, segments[i].iov_base, size);
        segments[0].iov_len = run.count * size;
        envelope.message.msg_iovlen = 1;
    }
    return send_envelope(tx, first, &envelope) ||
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
           next->ecn == first->ecn && (run.count + 1) * next->size <= MAX_RUN_BYTES &&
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
