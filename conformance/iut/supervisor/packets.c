#include "packets.h"

#include "capture/ip.h"
#include "common/address.h"

#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>
#include <string.h>

enum {
    VERSION_SHIFT = 4,     /* in the first byte */
    IPV6_CLASS_SHIFT = 20, /* in the first word */
    IPV4_UNIT = 4,         /* of the header's length */
    IPV6_UNIT = 8,         /* of an extension header's */
};

struct ip_packet {
    struct srdlab_address to;
    uint8_t protocol;
    enum ecn_codepoint ecn;
    bool has_more_fragments;
    struct srdlab_bytes rest;
};

static bool skip(struct srdlab_bytes *bytes, size_t size)
{
    if (size > bytes->size)
        return false;
    *bytes = (struct srdlab_bytes){bytes->data + size, bytes->size - size};
    return true;
}

static bool peek(struct srdlab_bytes bytes, void *header, size_t size)
{
    if (size <= bytes.size)
        memcpy(header, bytes.data, size);
    return size <= bytes.size;
}

static bool read_ipv4(struct ip_packet *packet)
{
    struct ip header;

    if (!peek(packet->rest, &header, sizeof header))
        return false;
    packet->to = address_from((const uint8_t *)&header.ip_dst, sizeof header.ip_dst, 0);
    packet->protocol = header.ip_p;
    packet->ecn = ecn_from_bits(header.ip_tos);
    packet->has_more_fragments = ntohs(header.ip_off) & IP_MF;
    return skip(&packet->rest, (size_t)header.ip_hl * IPV4_UNIT);
}

static bool is_extension(uint8_t protocol)
{
    return protocol == IPPROTO_HOPOPTS || protocol == IPPROTO_DSTOPTS ||
           protocol == IPPROTO_ROUTING || protocol == IPPROTO_FRAGMENT;
}

static bool read_ipv6(struct ip_packet *packet)
{
    struct ip6_hdr header;
    struct ip6_frag extension; /* every kind starts with the next header and its own length */

    if (!peek(packet->rest, &header, sizeof header) || !skip(&packet->rest, sizeof header))
        return false;
    packet->to = address_from(header.ip6_dst.s6_addr, sizeof header.ip6_dst, 0);
    packet->protocol = header.ip6_nxt;
    packet->ecn = ecn_from_bits(ntohl(header.ip6_flow) >> IPV6_CLASS_SHIFT);
    while (is_extension(packet->protocol)) {
        if (!peek(packet->rest, &extension, sizeof extension) ||
            !skip(&packet->rest, ((size_t)extension.ip6f_reserved + 1) * IPV6_UNIT))
            return false;
        if (packet->protocol == IPPROTO_FRAGMENT)
            packet->has_more_fragments = extension.ip6f_offlg & IP6F_MORE_FRAG;
        packet->protocol = extension.ip6f_nxt;
    }
    return true;
}

static bool read_ip(struct ip_packet *packet)
{
    int version = packet->rest.size > 0 ? packet->rest.data[0] >> VERSION_SHIFT : 0;

    return version == IPVERSION ? read_ipv4(packet) : version == 6 && read_ipv6(packet);
}

static bool read_datagram(struct ip_packet packet, struct supervisor_datagram *datagram)
{
    struct udphdr udp = {0};

    if (packet.protocol == IPPROTO_UDP &&
        !(peek(packet.rest, &udp, sizeof udp) && skip(&packet.rest, sizeof udp)))
        return false;
    packet.to.port = ntohs(udp.uh_dport);
    *datagram =
        (struct supervisor_datagram){packet.protocol, ntohs(udp.uh_sport), packet.to, packet.ecn,
                                     g_bytes_new(packet.rest.data, packet.rest.size)};
    return true;
}

bool packets_read(struct srdlab_bytes packet, GByteArray *fragments,
                  struct supervisor_datagram *datagram, GError **error)
{
    struct ip_packet ip = {.rest = packet};

    if (!read_ip(&ip))
        return fail(error, "sent a frame that is not IP");
    if (ip.protocol == IPPROTO_TCP)
        return fail(error, "uses TCP to %s, and the kernel's TCP keeps real time",
                    address_show_ip(&ip.to).text);
    if (!ip_can_be_a_transport(ip.protocol))
        return false;
    if (!ip.has_more_fragments && fragments->len == 0)
        return read_datagram(ip, datagram);
    g_byte_array_append(fragments, ip.rest.data, (guint)ip.rest.size);
    if (ip.has_more_fragments)
        return false;
    ip.rest = (struct srdlab_bytes){fragments->data, fragments->len};
    bool is_whole = read_datagram(ip, datagram);

    g_byte_array_set_size(fragments, 0);
    return is_whole;
}

void packets_write(GByteArray *packet, const struct srdlab_address *own,
                   const struct supervisor_datagram *datagram)
{
    struct srdlab_address to = *own;
    struct srdlab_bytes payload = {g_bytes_get_data(datagram->payload, NULL),
                                   g_bytes_get_size(datagram->payload)};

    to.port = datagram->port;
    if (datagram->protocol == IPPROTO_UDP)
        ip_append_udp(packet, &datagram->peer, &to, payload, datagram->ecn);
    else
        ip_append(packet, &datagram->peer, &to, datagram->protocol, payload, datagram->ecn);
}
