/* Makes a datagram of a packet. */
#include "layout.h"

void wire_frame(struct wire_packet *packet, size_t extension_size)
{
    packet->f[F_VERSION] = 1;
    packet->f[F_TYPE] = packet->type;
    packet->f[F_HLEN] = wire_header_size(packet->type) + extension_size;
    packet->f[F_LENGTH] = packet->f[F_HLEN] + packet->body.size + WIRE_CRC_SIZE;
}

GByteArray *wire_encode(const struct wire_packet *packet, struct srdlab_bytes extension)
{
    GByteArray *datagram = g_byte_array_new();
    uint8_t header[UINT8_MAX] = {0};

    layout_write_header(packet, header);
    g_byte_array_append(datagram, header, (guint)wire_header_size(packet->type));
    if (extension.size > 0)
        g_byte_array_append(datagram, extension.data, (guint)extension.size);
    if (packet->body.size > 0)
        g_byte_array_append(datagram, packet->body.data, (guint)packet->body.size);
    g_byte_array_set_size(datagram, datagram->len + WIRE_CRC_SIZE);
    wire_update_crc(datagram);
    return datagram;
}

GByteArray *wire_build(struct wire_packet *packet)
{
    uint8_t room[WIRE_MAX_EXTRA];
    struct srdlab_bytes extra = wire_extra_bytes(packet, room);

    wire_frame(packet, extra.size);
    return wire_encode(packet, extra);
}
