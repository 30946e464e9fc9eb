#include "inbox.h"

#include <errno.h>
#include <netinet/udp.h>
#include <srd/udp.h>
#include <string.h>

static void prepare(struct srd_inbox *inbox, int index)
{
    inbox->envelopes[index].buffer = (struct iovec){inbox->bytes[index], SRD_INBOX_ROOM};
    inbox->messages[index].msg_hdr = (struct msghdr){
        .msg_name = &inbox->envelopes[index].name,
        .msg_namelen = sizeof inbox->envelopes[index].name,
        .msg_iov = &inbox->envelopes[index].buffer,
        .msg_iovlen = 1,
        .msg_control = inbox->envelopes[index].control,
        .msg_controllen = sizeof inbox->envelopes[index].control,
    };
}

void srd_inbox_init(struct srd_inbox *inbox)
{
    const int on = 1;

    (void)setsockopt(inbox->socket, SOL_UDP, UDP_GRO, &on, sizeof on);
    for (int i = 0; i < SRD_INBOX_BATCH; i++)
        prepare(inbox, i);
}

int srd_inbox_fill(struct srd_inbox *inbox, int most)
{
    int count = recvmmsg(inbox->socket, inbox->messages, (unsigned)most, 0, NULL);

    return count < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : count;
}

/* Of each datagram in it but the last, which may be shorter. */
static size_t segment_size(const struct mmsghdr *message)
{
    const struct cmsghdr *header = CMSG_FIRSTHDR(&message->msg_hdr);
    int size = 0;

    if (header && header->cmsg_level == SOL_UDP && header->cmsg_type == UDP_GRO)
        memcpy(&size, CMSG_DATA(header), sizeof size);
    return size > 0 ? (size_t)size : message->msg_len;
}

void srd_inbox_empty(struct srd_inbox *inbox, int count, struct srd_device *device)
{
    srd_time now = count > 0 ? srd_udp_now() : 0;

    for (int i = 0; i < count; i++) {
        struct srd_address from = srd_sockaddr_address(&inbox->envelopes[i].name);
        size_t segment = segment_size(&inbox->messages[i]);
        size_t end = inbox->messages[i].msg_len;
        size_t at = 0;

        do {
            size_t size = end - at < segment ? end - at : segment;

            srd_device_input(device, now, from.ip, inbox->bytes[i] + at, size);
            at += size;
        } while (at < end);
        prepare(inbox, i);
    }
}
