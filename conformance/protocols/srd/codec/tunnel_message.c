#include "tunnel_message.h"

#include "common/address.h"
#include "common/bytes.h"

enum {
    TUNNEL_QP = 0x4950,
    TUNNEL_QKEY = 0x54554e31,
    HEADER_SIZE = 12,
    LEAST_MTU = 576,
    KNOWN_FLAGS = 0x01,
    KNOWN_MODES = 0x07,
    IPV4_SIZE = 20,
    IPV6_SIZE = 40,
    IPV4_FRAGMENT_BITS = 0x3fff, /* "more fragments" and the offset */
    TCP_SIZE = 20,
    UDP_SIZE = 8,
};

bool tunnel_is_message(const struct wire_packet *packet)
{
    return packet->type == WIRE_SEND && packet->f[F_DEST_QP] == TUNNEL_QP &&
           packet->f[F_QKEY] == TUNNEL_QKEY && !(packet->f[F_FLAGS] & WIRE_IMMEDIATE);
}

static bool is_zero(struct srdlab_bytes bytes, size_t from, size_t to)
{
    while (from < to && bytes.data[from] == 0)
        from++;
    return from == to;
}

/* 0 unless the header is whole and gives the packet's size. */
static size_t ip_header_size(struct srdlab_bytes packet)
{
    if (packet.size < IPV4_SIZE)
        return 0;
    unsigned version = packet.data[0] >> 4;
    size_t size = (size_t)(packet.data[0] & 0x0f) * 4;

    if (version == 6)
        return (size_t)read_be16(packet.data + 4) + IPV6_SIZE == packet.size ? IPV6_SIZE : 0;
    if (version != 4 || size < IPV4_SIZE || size > packet.size)
        return 0;
    return read_be16(packet.data + 2) == packet.size ? size : 0;
}

static const char *decode_inner_packet(struct tunnel_message *message)
{
    const uint8_t *ip = message->rest.data;
    size_t header_size = ip_header_size(message->rest);

    if (header_size == 0)
        return "ip";
    bool is_ipv4 = ip[0] >> 4 == 4;
    uint8_t protocol = ip[is_ipv4 ? 9 : 6];
    size_t room = message->rest.size - header_size;
    bool is_tcp = protocol == IPPROTO_TCP && room >= TCP_SIZE && message->type == TUNNEL_ORDERED;
    bool is_udp = protocol == IPPROTO_UDP && room >= UDP_SIZE;
    const uint8_t *addresses = ip + (is_ipv4 ? 12 : 8);
    size_t address_size = is_ipv4 ? 4 : 16;

    if (is_ipv4 && (read_be16(ip + 6) & IPV4_FRAGMENT_BITS))
        return "fragment";
    if (!is_tcp && !is_udp)
        return "protocol";
    message->inner = (struct inner_packet){
        .version = ip[0] >> 4,
        .protocol = protocol,
        .source = address_from(addresses, address_size, read_be16(ip + header_size)),
        .destination =
            address_from(addresses + address_size, address_size, read_be16(ip + header_size + 2)),
    };
    return NULL;
}

static const char *decode_hello(struct srdlab_bytes body, struct tunnel_message *message)
{
    message->flags = body.data[1] & KNOWN_FLAGS;
    message->mtu = read_be16(body.data + 2);
    message->mode = body.data[4] & KNOWN_MODES;
    message->is_canonical = message->flags == body.data[1] && message->mode == body.data[4] &&
                            is_zero(body, 5, body.size);
    return message->mtu >= LEAST_MTU && (message->mode & TUNNEL_TAKES_TCP) ? NULL : "field";
}

const char *tunnel_decode(struct srdlab_bytes body, struct tunnel_message *message)
{
    if (body.size < HEADER_SIZE)
        return "short";
    *message = (struct tunnel_message){
        .type = (enum tunnel_type)body.data[0],
        .rest = {body.data + HEADER_SIZE, body.size - HEADER_SIZE},
    };
    switch (body.data[0]) {
    case TUNNEL_HELLO:
        return decode_hello(body, message);
    case TUNNEL_PROBE:
    case TUNNEL_BYE:
        message->is_canonical = is_zero(body, 1, body.size);
        return NULL;
    case TUNNEL_ORDERED:
        message->lag = read_be16(body.data + 2);
        message->flow = read_be32(body.data + 4);
        message->sequence = read_be32(body.data + 8);
        message->is_canonical = body.data[1] == 0;
        return decode_inner_packet(message);
    case TUNNEL_UNORDERED:
        message->is_canonical = is_zero(body, 1, HEADER_SIZE);
        return decode_inner_packet(message);
    default:
        return "type";
    }
}
