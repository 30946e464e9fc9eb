/* InfiniBand's transport packets, from the BTH to the ICRC. RoCE carries them unchanged. */
#ifndef ROCE_PACKET_H
#define ROCE_PACKET_H

#include "capture/decapsulate.h"
#include "common/address.h"

enum {
    ROCE_PORT = 4791,
    ROCE_LEAST_MTU = 256,
    ROCE_MOST_MTU = 4096,
    ROCE_WRAP = 1 << 24, /* of PSNs and MSNs */
};

enum roce_operation {
    ROCE_UNKNOWN, /* another kind of QP, or an operation that the rules do not cover */
    ROCE_SEND,
    ROCE_WRITE,
    ROCE_READ,
    ROCE_ATOMIC,
    ROCE_READ_RESPONSE,
    ROCE_ACK,
    ROCE_ATOMIC_ACK,
    ROCE_DATAGRAM,
    ROCE_CNP,
};

enum {
    ROCE_COMPARE_AND_SWAP = 0x13,
    ROCE_SEND_LAST_WITH_INVALIDATE = 0x16,
    ROCE_SEND_ONLY_WITH_INVALIDATE = 0x17,
};

struct roce_opcode {
    const char *name;
    enum roce_operation operation;
    bool is_first; /* of its message; an Only packet is both first and last */
    bool is_last;
    unsigned headers; /* private to the codec */
};

/* What an AETH says. */
enum roce_answer {
    ROCE_POSITIVE,
    ROCE_RNR_NAK,
    ROCE_SEQUENCE_NAK,
    ROCE_FATAL_NAK,
};

enum roce_condition {
    ROCE_WHOLE,
    ROCE_CUT,        /* by the snap length, after its headers */
    ROCE_HEADER_CUT, /* only the addresses are set */
    ROCE_DAMAGED,    /* the ICRC is wrong, and nothing tells whose fault that is */
};

struct roce_packet {
    uint64_t frame;
    uint64_t time;
    struct srdlab_address from; /* the device; in RoCEv2 its port is always ROCE_PORT */
    struct srdlab_address to;
    uint16_t source_port;
    uint8_t hop_limit; /* IP's, or 0 */
    bool is_reliable;  /* the opcode is one of the reliable connection's, known or not */
    /* Two faults that no network causes. The packet counts as whole. */
    bool lacks_headers;       /* it is too short for its opcode, and only the BTH is read */
    const char *icrc_mistake; /* a phrase, or NULL */
    enum roce_condition condition;
    uint32_t icrc; /* 0 if it is cut off */

    const struct roce_opcode *opcode;
    unsigned version;
    unsigned pad;
    uint32_t qp; /* the destination */
    uint32_t psn;
    uint64_t address; /* these three are from the RETH */
    uint32_t rkey;
    uint32_t length;
    enum roce_answer answer; /* these three are from the AETH */
    uint32_t msn;
    uint64_t rnr_wait;

    size_t size;                 /* of the payload, without the pad */
    struct srdlab_bytes payload; /* as much of it as the capture has */
    struct srdlab_bytes content; /* that, and the extension headers before it */
};

/* One of the connection manager's two messages that name the QPs of a new connection. */
struct roce_cm_message {
    bool is_reply;
    uint32_t id; /* the request's communication id */
    uint32_t qp; /* the sender's own */
};

/* Sets all but the frame and the time. False if the datagram is not RoCE or InfiniBand. */
bool roce_decode(const struct datagram *datagram, struct roce_packet *packet);
bool roce_decode_cm(const struct roce_packet *packet, struct roce_cm_message *message);

/* Its name is NULL if it is not known. */
const struct roce_opcode *roce_opcode_of(uint8_t number);

/* The time that the code of an RNR NAK stands for. */
uint64_t roce_rnr_wait(unsigned code);

static inline bool roce_is_intact(const struct roce_packet *packet)
{
    return packet->condition == ROCE_WHOLE && !packet->icrc_mistake;
}

static inline bool roce_is_request(enum roce_operation operation)
{
    return operation >= ROCE_SEND && operation <= ROCE_ATOMIC;
}

static inline bool roce_is_response(enum roce_operation operation)
{
    return operation >= ROCE_READ_RESPONSE && operation <= ROCE_ATOMIC_ACK;
}

/* How far one PSN or MSN lies after another, or before it if that is nearer. */
static inline int32_t roce_distance(uint64_t from, uint64_t to)
{
    return (int32_t)((to - from + ROCE_WRAP / 2) % ROCE_WRAP) - ROCE_WRAP / 2;
}

/* The packets that a message of that length takes. */
static inline uint64_t roce_packets_for(uint64_t length, uint64_t mtu)
{
    return MAX(1, (length + mtu - 1) / mtu);
}

/* "192.0.2.1", "fe80::1" or "LID 4" */
struct label roce_show_device(const struct srdlab_address *device);

#endif
