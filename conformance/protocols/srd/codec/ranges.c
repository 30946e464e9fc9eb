/* The ranges of PSNs in the body of an ACK. */
#include "layout.h"

size_t wire_range_count(const struct wire_packet *ack)
{
    return ack->type == WIRE_ACK ? ack->body.size / WIRE_RANGE_SIZE : 0;
}

struct wire_range wire_range_at(const struct wire_packet *ack, size_t index)
{
    const uint8_t *at = ack->body.data + index * WIRE_RANGE_SIZE;

    return (struct wire_range){ack->f[F_FLOOR] + load(at, 2), ack->f[F_FLOOR] + load(at + 2, 2),
                               at[4]};
}

bool wire_range_append(GByteArray *body, uint64_t floor, struct wire_range range)
{
    uint8_t bytes[WIRE_RANGE_SIZE] = {0};

    if (range.first - floor > UINT16_MAX || range.last - floor > UINT16_MAX)
        return false;
    store(bytes, 2, range.first - floor);
    store(bytes + 2, 2, range.last - floor);
    store(bytes + 4, 1, range.verdict);
    g_byte_array_append(body, bytes, sizeof bytes);
    return true;
}

bool wire_verdict_for(const struct wire_packet *reply, uint64_t psn, uint64_t *verdict)
{
    for (size_t i = 0; i < wire_range_count(reply); i++) {
        struct wire_range range = wire_range_at(reply, i);

        if (psn >= range.first && psn <= range.last) {
            *verdict = range.verdict;
            return true;
        }
    }
    *verdict = reply->f[F_VERDICT];
    return reply->f[F_PSN] == psn;
}
