/* The tunnel's messages, as spec/tunnel.md defines them. */
#ifndef TUNNEL_MESSAGE_H
#define TUNNEL_MESSAGE_H

#include "ip.h"

enum {
    MESSAGE_HEADER = 12,
    MESSAGE_QP = 0x4950,
    MESSAGE_QKEY = 0x54554E31,
    MESSAGE_LEAST_MTU = 576,
};

enum message_type {
    MESSAGE_HELLO = 1,
    MESSAGE_PROBE,
    MESSAGE_BYE,
    MESSAGE_ORDERED,
    MESSAGE_UNORDERED,
};

/* The bits of `mode`, which are also those of ENA's counter ena_srd_mode. */
enum {
    MODE_TCP = 1,
    MODE_UDP = 2,
    MODE_UDP_UNORDERED = 4,
};

/* Members that a type does not have are zero. */
struct message {
    enum message_type type;
    bool wants_answer;
    uint8_t mode;
    uint16_t mtu;
    uint16_t lag;
    uint32_t flow;
    uint32_t sequence;
    struct ip_packet inner; /* Set only by message_decode. */
};

/* Returns NULL, or the spec's name for why the message is malformed. */
const char *message_decode(const uint8_t *bytes, size_t size, struct message *message);

void message_encode(const struct message *message, uint8_t header[MESSAGE_HEADER]);

#endif
