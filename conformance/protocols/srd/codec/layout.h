/* What the files of the codec share: sets of types, fixed offsets, and access to the bytes. */
#ifndef CODEC_LAYOUT_H
#define CODEC_LAYOUT_H

#include "wire.h"

#include <string.h>

#define OF(type) (1U << WIRE_##type)
#define EVERY (~0U)
#define DATA (OF(SEND) | OF(WRITE) | OF(READ))
#define RDMA (OF(WRITE) | OF(READ))
#define ANSWER (OF(ACK) | OF(RESPONSE))
#define HANDSHAKE (OF(OPEN) | OF(GRANT))
#define STATELESS_DATA (OF(STATELESS_WRITE) | OF(STATELESS_READ))
#define REQUEST (STATELESS_DATA | OF(PROBE))
#define STATELESS (REQUEST | OF(STATELESS_REPLY) | OF(CLOCK))
#define NUMBERED (DATA | ANSWER | STATELESS_DATA | OF(STATELESS_REPLY))

enum {
    TYPE_AT = 1,
    LENGTH_AT = 2,
    FLAGS_AT = 4,
    HLEN_AT = 5,
    CE_COUNT_AT = 40,
    GRANT_COOKIE_AT = 48,
    GRANT_CLOCK_AT = 56,
    CE_COUNT_END = CE_COUNT_AT + WIRE_CE_COUNT_SIZE,
};

static inline bool is_one_of(enum wire_type type, unsigned types)
{
    return types >> type & 1;
}

static inline uint64_t load(const uint8_t *at, unsigned width)
{
    uint64_t value = 0;

    memcpy(&value, at, width);
    return GUINT64_FROM_BE(value) >> (64 - 8 * width);
}

static inline void store(uint8_t *at, unsigned width, uint64_t value)
{
    value = GUINT64_TO_BE(value << (64 - 8 * width));
    memcpy(at, &value, width);
}

static inline bool has_ce_count(uint64_t type, uint64_t flags, uint64_t hlen)
{
    return type == WIRE_ACK && flags & WIRE_COUNTED && hlen >= CE_COUNT_END;
}

/* Writes the fields of the type's own header, and leaves the reserved bytes as they are. */
void layout_write_header(const struct wire_packet *packet, uint8_t *header);

#endif
