/* Receives datagrams in batches with recvmmsg, and with generic receive offload (UDP GRO) where the
 * kernel has it. With GRO, one message may hold several datagrams. */
#ifndef SRD_RX_BATCH_H
#define SRD_RX_BATCH_H

#include "sockaddr.h"

enum {
    SRD_RX_BATCH_SIZE = 32,
    SRD_RX_BUFFER_SIZE = 1 << 16,
};

struct srd_rx_batch {
    int socket;                                 /* Bound to the service port. */
    struct mmsghdr messages[SRD_RX_BATCH_SIZE]; /* Each points into the two arrays below. */
    struct {
        union srd_sockaddr name; /* The source. */
        struct iovec buffer;     /* Points to the message's row of `bytes`. */
        /* GRO's segment size, and the TOS byte or traffic class. */
        _Alignas(struct cmsghdr) char control[2 * CMSG_SPACE(sizeof(int))];
    } metadata[SRD_RX_BATCH_SIZE];
    uint8_t bytes[SRD_RX_BATCH_SIZE][SRD_RX_BUFFER_SIZE]; /* The payloads. */
};

/* The socket must be open. */
void srd_rx_batch_init(struct srd_rx_batch *rx);

/* Has the kernel give each message's ECN codepoint. Returns 0, or an error of setsockopt(2). */
int srd_rx_batch_read_ecn(const struct srd_rx_batch *rx, bool is_ipv4);

/* Reads up to `most` messages without waiting. Returns their number, or -1 with errno set. */
int srd_rx_batch_receive(struct srd_rx_batch *rx, int most);

/* Gives the datagrams of the first `count` messages to the device. */
void srd_rx_batch_deliver(struct srd_rx_batch *rx, int count, struct srd_device *device);

#endif
