/* srdlab's own parser for the messages of spec/tunnel.md. It shares no code with the reference. */
#ifndef CODEC_TUNNEL_MESSAGE_H
#define CODEC_TUNNEL_MESSAGE_H

#include "wire.h"

enum tunnel_type {
    TUNNEL_HELLO = 1,
    TUNNEL_PROBE,
    TUNNEL_BYE,
    TUNNEL_ORDERED,
    TUNNEL_UNORDERED,
};

enum {
    TUNNEL_TAKES_TCP = 0x01,
    TUNNEL_TAKES_UDP = 0x02,
};

struct inner_packet {
    unsigned version;
    uint8_t protocol;
    struct srdlab_address source; /* with TCP's or UDP's port */
    struct srdlab_address destination;
};

/* Fields that the type lacks, and reserved bits, are zero. */
struct tunnel_message {
    enum tunnel_type type;
    uint8_t flags;
    uint16_t mtu;
    uint8_t mode;
    uint16_t lag;
    uint32_t flow;
    uint32_t sequence;
    bool is_canonical;        /* no reserved byte or bit is set */
    struct srdlab_bytes rest; /* what follows the first 12 bytes */
    struct inner_packet inner;
};

/* Whether the packet's body is a tunnel message, well formed or not. */
bool tunnel_is_message(const struct wire_packet *packet);

/* Returns NULL, or the spec's name for why the body is malformed. The message points into it. */
const char *tunnel_decode(struct srdlab_bytes body, struct tunnel_message *message);

static inline bool tunnel_has_inner_packet(const struct tunnel_message *message)
{
    return message->type == TUNNEL_ORDERED || message->type == TUNNEL_UNORDERED;
}

#endif
