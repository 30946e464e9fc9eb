/* Whether a packet uses reserved space that its extensions do not give it. */
#include "layout.h"

/* Whether the reserved fields and flags in the type's own header are zero. */
static bool header_is_clean(struct srdlab_bytes datagram, const struct wire_packet *packet)
{
    uint8_t header[UINT8_MAX] = {0};

    layout_write_header(packet, header);
    return memcmp(header, datagram.data, wire_header_size(packet->type)) == 0;
}

static bool verdicts_are_plain(const struct wire_packet *packet)
{
    for (size_t i = 0; i < wire_range_count(packet); i++) {
        const uint8_t *range = packet->body.data + i * WIRE_RANGE_SIZE;

        if (!wire_verdict_is_known(range[4]) || load(range + 5, 3) != 0)
            return false;
    }
    return wire_verdict_is_known(packet->f[F_VERDICT]) ||
           (packet->type == WIRE_STATELESS_REPLY && packet->f[F_VERDICT] == WIRE_EXPIRED);
}

static bool has_stateless_parameters(struct srdlab_bytes datagram, const struct wire_packet *packet)
{
    static const uint8_t reserved[WIRE_MAX_EXTRA];

    return wire_is_stateless_handshake(packet) && packet->f[F_HLEN] == WIRE_STATELESS_HANDSHAKE &&
           (packet->type == WIRE_GRANT ||
            memcmp(datagram.data + wire_header_size(WIRE_OPEN), reserved, sizeof reserved) == 0);
}

/* An extension's parameters can only be extra header bytes. */
static bool handshake_keeps_to(struct srdlab_bytes datagram, const struct wire_packet *packet,
                               uint64_t extensions)
{
    uint64_t named = wire_extensions(packet);

    return (named & ~extensions) == 0 &&
           (uint16_t)packet->f[F_CAPABILITIES] <= (WIRE_CAN_READ | WIRE_CAN_WRITE) &&
           (extensions_have_unknown(named) || !wire_has_longer_header(packet) ||
            has_stateless_parameters(datagram, packet));
}

bool wire_keeps_to(struct srdlab_bytes datagram, const struct wire_packet *packet,
                   uint64_t extensions)
{
    const uint64_t *f = packet->f;

    if (is_one_of(packet->type, HANDSHAKE))
        return header_is_clean(datagram, packet) &&
               handshake_keeps_to(datagram, packet, extensions);
    if (wire_is_stateless(packet->type) && !(extensions & EXTENSION_STATELESS))
        return false;
    if (extensions_have_unknown(extensions) && is_one_of(packet->type, DATA | ANSWER | STATELESS))
        return true;
    if (f[F_FLAGS] & (WIRE_MARKED | WIRE_COUNTED) && !(extensions & EXTENSION_ECN))
        return false;
    return f[F_HLEN] ==
               (f[F_FLAGS] & WIRE_COUNTED ? CE_COUNT_END : wire_header_size(packet->type)) &&
           header_is_clean(datagram, packet) && verdicts_are_plain(packet);
}
