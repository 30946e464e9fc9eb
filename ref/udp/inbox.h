/* Receives datagrams in batches, with UDP receive offload where the kernel has that. */
#ifndef SRD_INBOX_H
#define SRD_INBOX_H

#include "sockaddr.h"

enum {
    SRD_INBOX_BATCH = 32,
    SRD_INBOX_ROOM = 1 << 16,
};

struct srd_inbox {
    int socket;
    struct mmsghdr messages[SRD_INBOX_BATCH];
    struct {
        union srd_sockaddr name;
        struct iovec buffer;
        _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    } envelopes[SRD_INBOX_BATCH];
    uint8_t bytes[SRD_INBOX_BATCH][SRD_INBOX_ROOM];
};

/* The socket is open. */
void srd_inbox_init(struct srd_inbox *inbox);

/* Gives the number of messages, each of which may be several datagrams; or -1 with errno set. */
int srd_inbox_fill(struct srd_inbox *inbox, int most);

void srd_inbox_empty(struct srd_inbox *inbox, int count, struct srd_device *device);

#endif
