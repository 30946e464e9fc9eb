#include "rx_batch.h"

#include <errno.h>
#include <netinet/ip.h>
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

int srd_rx_batch_read_ecn(const struct srd_rx_batch *rx, bool is_ipv4)
{
    const int on = 1;
    int level = is_ipv4 ? IPPROTO_IP : IPPROTO_IPV6;
    int option = is_ipv4 ? IP_RECVTOS : IPV6_RECVTCLASS;

    return setsockopt(rx->socket, level, option, &on, sizeof on) == 0 ? 0 : errno;
}

/* For one message, this call is quicker than recvmmsg. */
static int receive_one(struct srd_rx_batch *rx)
{
    ssize_t size = recvmsg(rx->socket, &rx->messages->msg_hdr, 0);

    if (size < 0)
        return -1;
    rx->messages->msg_len = (unsigned)size;
    return 1;
}

int srd_rx_batch_receive(struct srd_rx_batch *rx, int most)
{
    int count =
        most == 1 ? receive_one(rx) : recvmmsg(rx->socket, rx->messages, (unsigned)most, 0, NULL);

    return count < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : count;
}

/* What the kernel says of a message. GRO merges only datagrams that have the same codepoint. */
struct ancillary {
    size_t segment;   /* The size of each datagram in it but the last, which may be shorter. */
    enum srd_ecn ecn; /* The codepoint of them all. */
};

static int int_of(const struct cmsghdr *header)
{
    int value;

    memcpy(&value, CMSG_DATA(header), sizeof value);
    return value;
}

static struct ancillary read_ancillary(struct mmsghdr *message)
{
    struct ancillary found = {message->msg_len, SRD_NOT_ECT};

    for (struct cmsghdr *header = CMSG_FIRSTHDR(&message->msg_hdr); header;
         header = CMSG_NXTHDR(&message->msg_hdr, header)) {
        if (header->cmsg_level == SOL_UDP && header->cmsg_type == UDP_GRO && int_of(header) > 0)
            found.segment = (size_t)int_of(header);
        else if (header->cmsg_level == IPPROTO_IP && header->cmsg_type == IP_TOS)
            found.ecn = *CMSG_DATA(header) & IPTOS_ECN_MASK; /* This one is a single byte. */
        else if (header->cmsg_level == IPPROTO_IPV6 && header->cmsg_type == IPV6_TCLASS)
            found.ecn = int_of(header) & IPTOS_ECN_MASK;
    }
    return found;
}

void srd_rx_batch_deliver(struct srd_rx_batch *rx, int count, struct srd_device *device)
{
    srd_time now = count > 0 ? srd_udp_now() : 0;

    for (int i = 0; i < count; i++) {
        struct srd_address from = srd_sockaddr_address(&rx->metadata[i].name);
        struct ancillary told = read_ancillary(&rx->messages[i]);
        size_t end = rx->messages[i].msg_len;
        size_t at = 0;

        do {
            size_t size = end - at < told.segment ? end - at : told.segment;

            srd_device_input_ecn(device, now, from.ip, rx->bytes[i] + at, size, told.ecn);
            at += size;
        } while (at < end);
        prepare(rx, i);
    }
}
