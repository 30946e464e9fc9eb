#include "offload.h"

#include <netinet/udp.h>
#include <string.h>

enum {
    READ_AT_ONCE = 16,
};

struct control {
    _Alignas(struct cmsghdr) char bytes[CMSG_SPACE(sizeof(int))];
};

static bool is_stream;

int offload_open(const struct peer_config *config)
{
    const int on = 1;
    int udp = peer_socket(config, SOCK_DGRAM);

    is_stream = config->is_stream;
    sample_require(connect(udp, (const struct sockaddr *)&config->other, sizeof config->other) == 0,
                   "connect");
    sample_require(!is_stream || setsockopt(udp, SOL_UDP, UDP_GRO, &on, sizeof on) == 0, "UDP_GRO");
    return udp;
}

bool offload_send(int udp, const void *bytes, size_t size, size_t segment)
{
    if (size <= segment)
        return send(udp, bytes, size, 0) >= 0;
    const uint16_t value = (uint16_t)segment;
    struct control control = {0};
    struct iovec buffer = {(void *)bytes, size};
    struct msghdr message = {.msg_iov = &buffer,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = CMSG_SPACE(sizeof value)};
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);

    header->cmsg_len = CMSG_LEN(sizeof value);
    header->cmsg_level = SOL_UDP;
    header->cmsg_type = UDP_SEGMENT;
    memcpy(CMSG_DATA(header), &value, sizeof value);
    return sendmsg(udp, &message, 0) >= 0;
}

static size_t segment_size(const struct mmsghdr *message)
{
    const struct cmsghdr *header = CMSG_FIRSTHDR(&message->msg_hdr);
    int size = 0;

    if (header && header->cmsg_level == SOL_UDP && header->cmsg_type == UDP_GRO)
        memcpy(&size, CMSG_DATA(header), sizeof size);
    return size > 0 ? (size_t)size : message->msg_len;
}

static void receive_batch(int udp, offload_receiver *receiver)
{
    static uint8_t bytes[READ_AT_ONCE][UINT16_MAX];
    struct control controls[READ_AT_ONCE];
    struct iovec buffers[READ_AT_ONCE];
    struct mmsghdr messages[READ_AT_ONCE];

    for (size_t i = 0; i < READ_AT_ONCE; i++) {
        buffers[i] = (struct iovec){bytes[i], sizeof bytes[i]};
        messages[i].msg_hdr = (struct msghdr){.msg_iov = &buffers[i],
                                              .msg_iovlen = 1,
                                              .msg_control = &controls[i],
                                              .msg_controllen = sizeof controls[i]};
    }
    int count = recvmmsg(udp, messages, READ_AT_ONCE, 0, NULL);

    for (int i = 0; i < count; i++)
        receiver(bytes[i], messages[i].msg_len, segment_size(&messages[i]));
}

/* A lone request is read soonest by the plainest call. */
static void receive_one(int udp, offload_receiver *receiver)
{
    static uint8_t bytes[UINT16_MAX];
    ssize_t size = recv(udp, bytes, sizeof bytes, 0);

    if (size > 0)
        receiver(bytes, (size_t)size, (size_t)size);
}

void offload_receive(int udp, offload_receiver *receiver)
{
    (is_stream ? receive_batch : receive_one)(udp, receiver);
}
