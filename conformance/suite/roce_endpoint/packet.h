/* The packets of the reliable connection. */
#ifndef ROCE_ENDPOINT_PACKET_H
#define ROCE_ENDPOINT_PACKET_H

#include <srdlab/iut.h>

enum {
    ROCE_PORT = 4791,
    SOURCE_PORT = 50000,
    PSN_MASK = 0xFFFFFF,
    LONGEST_PACKET = 4200,
};

enum operation {
    NO_OPERATION,
    SEND,
    WRITE,
    READ,
    ATOMIC,
    READ_RESPONSE,
    ACK,
    ATOMIC_ACK,
    CNP,
};

enum syndrome {
    POSITIVE = 0x1F,
    RNR_NAK = 0x20,
    SEQUENCE_NAK = 0x60,
    INVALID_NAK = 0x61,
    ACCESS_NAK = 0x62,
    KIND_MASK = 0x60,
    CODE_MASK = 0x1F,
};

struct packet {
    enum operation operation;
    bool is_first;
    bool is_last;
    bool has_immediate;
    bool is_swap;
    bool wants_ack;
    uint16_t pkey;
    uint32_t qp;
    uint32_t psn;
    uint64_t address;
    uint32_t rkey;
    uint32_t length;
    uint32_t immediate;
    uint64_t operand; /* also the original value in an ATOMIC_ACK */
    uint64_t compare;
    uint8_t syndrome;
    uint32_t msn;
    struct srdlab_bytes payload;
};

/* The two ends of a UDP datagram. */
struct route {
    struct srdlab_address from;
    struct srdlab_address to;
};

/* Returns the size. */
size_t packet_write(const struct packet *packet, const struct route *route,
                    uint8_t bytes[LONGEST_PACKET]);

/* False if it is damaged, or of no known kind. */
bool packet_read(struct srdlab_bytes bytes, const struct route *route, struct packet *packet);

/* How far one PSN lies after another, or before it if that is nearer. */
static inline int32_t psn_after(uint32_t psn, uint32_t other)
{
    return (int32_t)((psn - other + (PSN_MASK + 1) / 2) & PSN_MASK) - (PSN_MASK + 1) / 2;
}

#endif
