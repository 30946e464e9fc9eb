#include "rx_batch.h"

#include <errno.h>
#include <netinet/udp.h>
#include <srd/udp.h>
#include <string.h>

static void prepare(struct srd_rx_batch *rx, int index)
{
    rx->metadata[index].buffer = (struct iovec){rx->bytes[index], SRD_RX_BUFFER_SIZE};
    rx->messages[index].msg_hdr = (struct msghdr){
        .msg_name = &rx->metadata[index].name,
        .msg_namelen = sizeof rx->metadata[index].name,
        .msg_iov = &rx->metadata[index].buffer,
        .msg_iovlen = 1,
        .msg_control = rx->metadata[index].control,
        .msg_controllen = sizeof rx->metadata[index].control,
    };
}

void srd_rx_batch_init(struct srd_rx_batch *rx)
{
    const int on = 1;

    (void)setsockopt(rx->socket, SOL_UDP, UDP_GRO, &on, sizeof on);
    for (int i = 0; i < SRD_RX_BATCH_SIZE; i++)
        prepare(rx, i);
}

int srd_rx_batch_receive(struct srd_rx_batch *rx, int most)
{
    int count = recvmmsg(rx->socket, rx->messages, (unsigned)most, 0, NULL);

    return count < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : count;
}

/* Returns the size of each datagram in the message but the last, which may be shorter. */
static size_t segment_size(const struct mmsghdr *message)
{
    const struct cmsghdr *header = CMSG_FIRSTHDR(&message->msg_hdr);
    int size = 0;

    if (header && header->cmsg_level == SOL_UDP && header->cmsg_type == UDP_GRO)
        memcpy(&size, CMSG_DATA(header), sizeof size);
    return size > 0 ? (size_t)size : message->msg_len;
}

void srd_rx_batch_deliver(struct srd_rx_batch *rx, int count, struct srd_device *device)
{
    srd_time now = count > 0 ? srd_udp_now() : 0;

    for (int i = 0; i < count; i++) {
        struct srd_address from = srd_sockaddr_address(&rx->metadata[i].name);
        size_t segment = segment_size(&rx->messages[i]);
        size_t end = rx->messages[i].msg_len;
        size_t at = 0;

        do {
            size_t size = end - at < segment ? end - at : segment;

            srd_device_input(device, now, from.ip, rx->bytes[i] + at, size);
            at += size;
        } while (at < end);
        prepare(rx, i);
    }
}
