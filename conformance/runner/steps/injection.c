#include "injection.h"

#include <string.h>

enum {
    MAX_DATAGRAM = 65507,
};

static struct srdlab_address source_of(const struct record *packet)
{
    struct srdlab_address from = packet->peer->address;

    from.port = (uint16_t)record_get(packet, K_PORT);
    return from;
}

static uint8_t *byte_at(struct script *script, GByteArray *datagram, unsigned key)
{
    uint64_t offset = script_number(script, key, 0);

    if (offset < datagram->len)
        return datagram->data + offset;
    script_error(script, ERROR_INPUT, "'%s' lies outside the packet's %u bytes",
                 key_name(script_words(script), key), datagram->len);
    return datagram->data;
}

static void apply_mask(struct script *script, GByteArray *datagram)
{
    g_autoptr(GBytes) given = script_bytes(script, K_XOR);
    struct srdlab_bytes mask = bytes_view(given);

    if (mask.size > datagram->len)
        script_error(script, ERROR_INPUT, "'xor' is longer than the packet's %u bytes",
                     datagram->len);
    for (size_t i = 0; i < MIN(mask.size, datagram->len); i++)
        datagram->data[i] ^= mask.data[i];
}

static void invert_bit(struct script *script, GByteArray *datagram)
{
    uint64_t bit = script_number(script, K_INVERT, 0);

    if (bit / CHAR_BIT >= datagram->len) {
        script_error(script, ERROR_INPUT, "'invert' lies outside the packet's %u bytes",
                     datagram->len);
        return;
    }
    datagram->data[bit / CHAR_BIT] ^= (uint8_t)(1U << bit % CHAR_BIT);
}

void injection_damage(struct script *script, const struct record *packet, GByteArray *datagram)
{
    struct srdlab_address from = source_of(packet);
    guint size = datagram->len;
    guint padding = (guint)script_number(script, K_PAD, 0);
    guint32 crc = GUINT32_TO_BE((guint32)script_number(script, K_CRC, 0));

    if (script_has(script, K_XOR))
        apply_mask(script, datagram);
    if (script_has(script, K_INVERT))
        invert_bit(script, datagram);
    if (script_has(script, K_PATCH))
        *byte_at(script, datagram, K_PATCH) = (uint8_t)script_number(script, K_BYTE, UINT8_MAX);
    packet->codec->seal(datagram, &from, &packet->host->address);
    if (script_has(script, K_CRC))
        memcpy(datagram->data + size - sizeof crc, &crc, sizeof crc);
    if (script_has(script, K_FLIP))
        *byte_at(script, datagram, K_FLIP) ^= (uint8_t)(1U << script_number(script, K_BIT, 0));
    size = (guint)MIN(size, script_number(script, K_CUT, size));
    g_byte_array_set_size(datagram, size + padding);
    memset(datagram->data + size, 0, padding);
}

void injection_prepare(struct script *script, struct record *packet, size_t size)
{
    if (size > MAX_DATAGRAM)
        script_error(script, ERROR_INPUT, "%zu bytes do not fit in a UDP datagram", size);
    testbed_wait(script->testbed, MICROSECOND);
    script->action_serial = script->last_serial;
    record_set(packet, K_TIME, script->testbed->clock.now);
}

void injection_send(struct script *script, const struct record *packet,
                    struct srdlab_bytes datagram)
{
    struct srdlab_address from = source_of(packet);

    script->packets_sent++;
    testbed_deliver(script->testbed, packet->host, &from, packet->host->address.port, datagram,
                    ecn_from_bits(record_get(packet, K_ECN)));
}

uint64_t injection_time(struct script *script, uint64_t after, uint64_t jitter)
{
    struct testbed *testbed = script->testbed;

    return testbed->clock.now + after + (jitter ? prng_next(&testbed->prng) % jitter : 0);
}

bool injection_happens(struct script *script, uint64_t percent)
{
    return percent > 0 && prng_fraction(&script->testbed->prng) * 100 < (double)percent;
}
