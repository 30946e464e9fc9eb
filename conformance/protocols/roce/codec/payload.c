/* The ICRC of a packet that is held as a UDP payload, apart from its IP and UDP headers. */
#include "fields.h"

#include "icrc.h"

#include <string.h>

/* The datagram points into the frame, which the caller frees. */
static GByteArray *put_together(const struct ip_headers *headers, struct srdlab_bytes payload,
                                struct datagram *datagram)
{
    GByteArray *frame = g_byte_array_new();

    if (headers->bytes.size == 0) {
        ip_append_udp(frame, &headers->from, &headers->to, payload, ECN_NOT_ECT);
    } else {
        g_byte_array_append(frame, headers->bytes.data, (guint)headers->bytes.size);
        g_byte_array_append(frame, payload.data, (guint)payload.size);
    }
    *datagram = (struct datagram){headers->from,
                                  headers->to,
                                  payload.size,
                                  {frame->data + frame->len - payload.size, payload.size},
                                  .network_header = frame->data};
    return frame;
}

static uint32_t icrc_for(const GByteArray *payload, const struct ip_headers *headers)
{
    struct datagram datagram;
    GByteArray *frame =
        put_together(headers, (struct srdlab_bytes){payload->data, payload->len}, &datagram);
    uint32_t icrc = roce_icrc(&datagram, payload->len - ICRC_SIZE);

    g_byte_array_unref(frame);
    return icrc;
}

static void invert_icrc(GByteArray *payload, uint32_t bits)
{
    for (guint i = payload->len - ICRC_SIZE; i < payload->len; i++, bits >>= CHAR_BIT)
        payload->data[i] ^= (uint8_t)bits;
}

void roce_seal(GByteArray *payload, const struct srdlab_address *from,
               const struct srdlab_address *to)
{
    if (payload->len < BTH_SIZE + ICRC_SIZE)
        return;
    memset(payload->data + payload->len - ICRC_SIZE, 0, ICRC_SIZE);
    invert_icrc(payload, icrc_for(payload, &(struct ip_headers){*from, .to = *to}));
}

void roce_readdress(GByteArray *payload, const struct ip_headers *before,
                    const struct ip_headers *after)
{
    if (payload->len >= BTH_SIZE + ICRC_SIZE)
        invert_icrc(payload, icrc_for(payload, before) ^ icrc_for(payload, after));
}

bool roce_decode_payload(struct srdlab_bytes payload, const struct srdlab_address *from,
                         const struct srdlab_address *to, struct roce_packet *packet)
{
    struct datagram datagram;
    GByteArray *frame = put_together(&(struct ip_headers){*from, .to = *to}, payload, &datagram);
    bool is_decoded = roce_decode(&datagram, packet);

    packet->payload = packet->content = (struct srdlab_bytes){0};
    g_byte_array_unref(frame);
    return is_decoded;
}
