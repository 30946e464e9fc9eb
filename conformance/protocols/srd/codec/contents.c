/* What the fields of a decoded packet amount to. */
#include "wire.h"

#include <isa-l/crc64.h>

bool wire_verdict_is_known(uint64_t verdict)
{
    return verdict == WIRE_ACCEPTED || verdict == STATUS_BAD_RKEY || verdict == STATUS_BAD_QP ||
           verdict == STATUS_RNR || verdict == STATUS_TOO_SHORT || verdict == STATUS_NO_AH ||
           verdict == STATUS_MISMATCH;
}

uint64_t wire_content_digest(const struct wire_packet *data)
{
    const uint64_t *f = data->f;
    const uint64_t numbers[] = {
        f[F_TYPE],      f[F_FLAGS],   f[F_DEST_QP], f[F_SRC_QP], f[F_QKEY],
        f[F_IMMEDIATE], f[F_ADDRESS], f[F_RKEY],    f[F_EXTENT], data->body.size,
    };
    uint64_t digest = crc64_ecma_refl(0, (const uint8_t *)numbers, sizeof numbers);

    return data->body.size > 0 ? crc64_ecma_refl(digest, data->body.data, data->body.size) : digest;
}

uint64_t wire_data_size(const struct wire_packet *data)
{
    const uint64_t *f = data->f;

    return wire_plain_type(data->type) == WIRE_READ ? f[F_EXTENT]
                                                    : f[F_LENGTH] - f[F_HLEN] - WIRE_CRC_SIZE;
}

bool wire_grants_are_equal(const struct wire_packet *a, const struct wire_packet *b)
{
    static const unsigned granted[] = {
        F_TOKEN, F_PSN, F_WINDOW, F_IDLE_MS, F_CAPABILITIES, F_MAX_PACKET, F_ACK_DELAY_US,
    };

    for (size_t i = 0; i < G_N_ELEMENTS(granted); i++) {
        if (a->f[granted[i]] != b->f[granted[i]])
            return false;
    }
    return true;
}

bool wire_grant_matches_timers(const struct wire_packet *grant, const struct srdlab_timers *timers)
{
    return grant->f[F_IDLE_MS] == timers->idle / MILLISECOND &&
           grant->f[F_ACK_DELAY_US] == (timers->ack_delay + MICROSECOND - 1) / MICROSECOND;
}

uint64_t wire_extensions(const struct wire_packet *handshake)
{
    return handshake->f[F_EXTENSIONS] | handshake->f[F_CAPABILITIES] >> WIRE_EXTENSIONS_SHIFT;
}

bool wire_is_stateless_handshake(const struct wire_packet *packet)
{
    return wire_extensions(packet) & EXTENSION_STATELESS &&
           packet->f[F_HLEN] >= WIRE_STATELESS_HANDSHAKE;
}
