#include "ip.h"

#include "common/address.h"

#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>
#include <string.h>

enum {
    HOP_LIMIT = 64,
    IPV4_AT = 12,            /* in a mapped address */
    IPV6_VERSION_SHIFT = 28, /* these two are within the header's first word */
    IPV6_CLASS_SHIFT = 20,
    ALL_ONES = UINT16_MAX,
};

static uint32_t add_words(uint32_t sum, const void *data, size_t size)
{
    const uint8_t *bytes = data;

    for (size_t i = 0; i < size; i++)
        sum += i % 2 ? bytes[i] : (uint32_t)bytes[i] << 8;
    return sum;
}

static uint16_t checksum(uint32_t sum)
{
    while (sum >> 16)
        sum = (sum >> 16) + (sum & UINT16_MAX);
    return htons(sum == UINT16_MAX ? UINT16_MAX : (uint16_t)~sum);
}

static void append_header(GByteArray *frame, const struct srdlab_address *from,
                          const struct srdlab_address *to, uint8_t protocol, uint16_t size,
                          enum ecn_codepoint ecn)
{
    struct ip v4 = {.ip_v = 4, .ip_hl = sizeof v4 / 4, .ip_ttl = HOP_LIMIT, .ip_p = protocol};
    struct ip6_hdr v6 = {0};

    if (address_is_ipv4(from)) {
        v4.ip_len = htons((uint16_t)(sizeof v4 + size));
        v4.ip_tos = (uint8_t)ecn;
        v4.ip_off = htons(IP_DF);
        memcpy(&v4.ip_src, from->ip + IPV4_AT, sizeof v4.ip_src);
        memcpy(&v4.ip_dst, to->ip + IPV4_AT, sizeof v4.ip_dst);
        v4.ip_sum = checksum(add_words(0, &v4, sizeof v4));
        g_byte_array_append(frame, (const uint8_t *)&v4, sizeof v4);
        return;
    }
    v6.ip6_flow = htonl(6U << IPV6_VERSION_SHIFT | (uint32_t)ecn << IPV6_CLASS_SHIFT);
    v6.ip6_plen = htons(size);
    v6.ip6_nxt = protocol;
    v6.ip6_hlim = HOP_LIMIT;
    memcpy(&v6.ip6_src, from->ip, sizeof v6.ip6_src);
    memcpy(&v6.ip6_dst, to->ip, sizeof v6.ip6_dst);
    g_byte_array_append(frame, (const uint8_t *)&v6, sizeof v6);
}

/* The 0xFFFF of a mapped address adds nothing to a ones' complement sum. */
static uint32_t pseudo_header(const struct srdlab_address *from, const struct srdlab_address *to,
                              uint8_t protocol, size_t size)
{
    return add_words(add_words((uint32_t)size + protocol, from->ip, sizeof from->ip), to->ip,
                     sizeof to->ip);
}

uint16_t ip_checksum(const struct srdlab_address *from, const struct srdlab_address *to,
                     uint8_t protocol, struct srdlab_bytes segment)
{
    return checksum(
        add_words(pseudo_header(from, to, protocol, segment.size), segment.data, segment.size));
}

void ip_append_udp(GByteArray *frame, const struct srdlab_address *from,
                   const struct srdlab_address *to, struct srdlab_bytes payload,
                   enum ecn_codepoint ecn)
{
    uint16_t size = (uint16_t)(sizeof(struct udphdr) + payload.size);
    struct udphdr udp = {0};

    udp.uh_sport = htons(from->port);
    udp.uh_dport = htons(to->port);
    udp.uh_ulen = htons(size);
    uint32_t sum = add_words(pseudo_header(from, to, IPPROTO_UDP, size), &udp, sizeof udp);

    udp.uh_sum = checksum(add_words(sum, payload.data, payload.size));
    append_header(frame, from, to, IPPROTO_UDP, size, ecn);
    g_byte_array_append(frame, (const uint8_t *)&udp, sizeof udp);
    if (payload.size > 0)
        g_byte_array_append(frame, payload.data, (guint)payload.size);
}

void ip_append(GByteArray *frame, const struct srdlab_address *from,
               const struct srdlab_address *to, uint8_t protocol, struct srdlab_bytes payload,
               enum ecn_codepoint ecn)
{
    append_header(frame, from, to, protocol, (uint16_t)payload.size, ecn);
    if (payload.size > 0)
        g_byte_array_append(frame, payload.data, (guint)payload.size);
}

bool ip_can_be_a_transport(unsigned protocol)
{
    return protocol != IPPROTO_HOPOPTS && protocol != IPPROTO_ICMP && protocol != IPPROTO_IGMP &&
           protocol != IPPROTO_ICMPV6;
}

bool ip_is_intact(struct srdlab_bytes packet, const struct srdlab_address *from,
                  const struct srdlab_address *to, struct srdlab_bytes payload)
{
    struct srdlab_bytes segment = {payload.data - sizeof(struct udphdr),
                                   payload.size + sizeof(struct udphdr)};
    struct udphdr udp;

    memcpy(&udp, segment.data, sizeof udp);
    uint16_t unfinished = (uint16_t)~checksum(pseudo_header(from, to, IPPROTO_UDP, segment.size));

    if (address_is_ipv4(from) &&
        checksum(add_words(0, packet.data, (size_t)(segment.data - packet.data))) != ALL_ONES)
        return false;
    return udp.uh_sum == unfinished || udp.uh_sum == 0 ||
           (unfinished == 0 && udp.uh_sum == ALL_ONES) ||
           ip_checksum(from, to, IPPROTO_UDP, segment) == ALL_ONES;
}
