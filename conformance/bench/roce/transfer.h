/* One transfer of numbered messages. transfer.c plays the application at both ends, in one thread
 * and in the same way for every transport. Each transport moves the messages. */
#ifndef BENCH_TRANSFER_H
#define BENCH_TRANSFER_H

#include "bench/sample/sample.h"

#include <netinet/in.h>
#include <poll.h>

enum {
    MAX_MESSAGES = 4096,
    MAX_SIZE = 2048,
};

enum end {
    SENDER,
    RECEIVER,
    ENDS,
};

/* Buffers and queues have room for every message, so that none is sent again for want of one. */
struct transfer {
    struct sockaddr_in addresses[ENDS];
    uint32_t count; /* of messages, with the greeting */
    uint32_t size;
    uint8_t retry_count; /* RoCE's */
    uint8_t *buffers[ENDS];
    struct pollfd watches[ENDS]; /* what the transport waits for */
    bool has_given_up;           /* the transport has reported that its peer is unreachable */
};

struct transport {
    const char *name;

    /* Connects the ends, and posts all receives. */
    void (*open)(struct transfer *transfer);

    /* The message is the next in the sender's buffer. */
    void (*send)(struct transfer *transfer, uint32_t number);

    /* Does what it can without waiting. Returns when it is next due, or NEVER. */
    uint64_t (*work)(struct transfer *transfer);
};

extern const struct transport srd_transport;
extern const struct transport roce_transport;
extern const struct transport iwarp_transport;
extern const struct transport tcp_transport;

/* Message 0 is a short greeting, which is not timed. */
uint32_t transfer_length(const struct transfer *transfer, uint32_t number);

/* The place for a message in an end's buffer. Messages follow each other without a gap. */
uint8_t *transfer_slot(const struct transfer *transfer, enum end end, uint32_t number);

/* Checks a message that has arrived, and counts it. */
void transfer_deliver(const struct transfer *transfer, const uint8_t *message, uint32_t length);

#endif
