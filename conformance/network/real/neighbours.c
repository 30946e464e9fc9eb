#include "neighbours.h"

#include "capture/ip.h"
#include "common/bytes.h"

#include <net/ethernet.h>
#include <netinet/icmp6.h>
#include <netinet/if_ether.h>
#include <netinet/ip6.h>
#include <string.h>

enum {
    IPV4_AT = 12,
    TYPE_AT = 2 * MAC_SIZE,
    VLAN_MASK = 0xFFF,
    LINK_ONLY_HOPS = 255,
};

/* A solicitation or an advertisement, with the sender's MAC address as its option. */
struct discovery {
    struct ip6_hdr ip;
    struct nd_neighbor_advert message;
    struct nd_opt_hdr option;
    uint8_t mac[MAC_SIZE];
};

GByteArray *neighbours_begin_frame(const struct endpoint *self, const uint8_t *to, uint16_t type)
{
    const uint16_t words[] = {htons(ETHERTYPE_VLAN), htons(self->vlan), htons(type)};
    GByteArray *frame = g_byte_array_new();
    size_t first = self->vlan ? 0 : 2;

    g_byte_array_append(frame, to, MAC_SIZE);
    g_byte_array_append(frame, self->mac, MAC_SIZE);
    return g_byte_array_append(frame, (const uint8_t *)&words[first],
                               (guint)(sizeof words - first * sizeof *words));
}

struct srdlab_bytes neighbours_open_frame(const struct endpoint *self, struct srdlab_bytes frame,
                                          uint16_t *type)
{
    *type = 0;
    if (frame.size < ETHER_HDR_LEN + 4)
        return (struct srdlab_bytes){0};
    bool is_tagged = read_be16(frame.data + TYPE_AT) == ETHERTYPE_VLAN;
    size_t header = ETHER_HDR_LEN + (is_tagged ? 4 : 0);

    if ((is_tagged ? read_be16(frame.data + ETHER_HDR_LEN) & VLAN_MASK : 0) != self->vlan)
        return (struct srdlab_bytes){0};
    *type = read_be16(frame.data + header - 2);
    return (struct srdlab_bytes){frame.data + header, frame.size - header};
}

bool neighbours_read(const struct endpoint *self, struct srdlab_bytes frame,
                     struct neighbour_message *message)
{
    uint16_t type;
    struct srdlab_bytes packet = neighbours_open_frame(self, frame, &type);
    struct discovery discovery;
    struct ether_arp arp;

    if (type == ETHERTYPE_ARP && packet.size >= sizeof arp) {
        memcpy(&arp, packet.data, sizeof arp);
        message->is_request = arp.arp_op == htons(ARPOP_REQUEST);
        message->sender = address_from(arp.arp_spa, sizeof arp.arp_spa, 0);
        message->target = address_from(arp.arp_tpa, sizeof arp.arp_tpa, 0);
        memcpy(message->mac, arp.arp_sha, MAC_SIZE);
        return true;
    }
    if (type != ETHERTYPE_IPV6 || packet.size < offsetof(struct discovery, option))
        return false;
    memcpy(&discovery, packet.data, offsetof(struct discovery, option));
    uint8_t kind = discovery.message.nd_na_type;
    const struct in6_addr *target = &discovery.message.nd_na_target;

    message->is_request = kind == ND_NEIGHBOR_SOLICIT;
    message->sender = address_from((message->is_request ? &discovery.ip.ip6_src : target)->s6_addr,
                                   sizeof *target, 0);
    message->target = address_from(target->s6_addr, sizeof *target, 0);
    memcpy(message->mac, frame.data + MAC_SIZE, MAC_SIZE);
    return discovery.ip.ip6_nxt == IPPROTO_ICMPV6 &&
           (kind == ND_NEIGHBOR_SOLICIT || kind == ND_NEIGHBOR_ADVERT);
}

static GByteArray *write_arp(const struct endpoint *self, const struct neighbour_message *message)
{
    static const uint8_t broadcast[MAC_SIZE] = {0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF};
    struct ether_arp arp = {
        .ea_hdr = {htons(ARPHRD_ETHER), htons(ETHERTYPE_IP), MAC_SIZE, sizeof arp.arp_spa,
                   htons(message->is_request ? ARPOP_REQUEST : ARPOP_REPLY)},
    };
    GByteArray *frame =
        neighbours_begin_frame(self, message->is_request ? broadcast : message->mac, ETHERTYPE_ARP);

    memcpy(arp.arp_sha, self->mac, MAC_SIZE);
    memcpy(arp.arp_spa, message->sender.ip + IPV4_AT, sizeof arp.arp_spa);
    memcpy(arp.arp_tha, message->mac, MAC_SIZE);
    memcpy(arp.arp_tpa, message->target.ip + IPV4_AT, sizeof arp.arp_tpa);
    return g_byte_array_append(frame, (const uint8_t *)&arp, sizeof arp);
}

/* A solicitation goes to the solicited-node multicast group, which is named by the last three bytes
 * of the target's address. */
static GByteArray *write_discovery(const struct endpoint *self,
                                   const struct neighbour_message *message)
{
    const uint8_t *end = message->target.ip + sizeof message->target.ip - 3;
    const struct srdlab_address group = {.ip = {0xFF, 2, [11] = 1, 0xFF, end[0], end[1], end[2]}};
    const uint8_t group_mac[MAC_SIZE] = {0x33, 0x33, 0xFF, end[0], end[1], end[2]};
    bool is_request = message->is_request;
    const struct srdlab_address *to = is_request ? &group : &message->target;
    struct discovery discovery = {
        .option = {is_request ? ND_OPT_SOURCE_LINKADDR : ND_OPT_TARGET_LINKADDR, 1}};
    struct srdlab_bytes body = {(const uint8_t *)&discovery.message,
                                sizeof discovery - sizeof discovery.ip};

    discovery.ip.ip6_vfc = 6 << 4;
    discovery.ip.ip6_plen = htons((uint16_t)body.size);
    discovery.ip.ip6_nxt = IPPROTO_ICMPV6;
    discovery.ip.ip6_hlim = LINK_ONLY_HOPS;
    memcpy(&discovery.ip.ip6_src, message->sender.ip, sizeof to->ip);
    memcpy(&discovery.ip.ip6_dst, to->ip, sizeof to->ip);
    discovery.message.nd_na_type = is_request ? ND_NEIGHBOR_SOLICIT : ND_NEIGHBOR_ADVERT;
    discovery.message.nd_na_flags_reserved =
        is_request ? 0 : ND_NA_FLAG_SOLICITED | ND_NA_FLAG_OVERRIDE;
    memcpy(&discovery.message.nd_na_target, is_request ? message->target.ip : message->sender.ip,
           sizeof to->ip);
    memcpy(discovery.mac, self->mac, MAC_SIZE);
    discovery.message.nd_na_cksum = ip_checksum(&message->sender, to, IPPROTO_ICMPV6, body);
    return g_byte_array_append(
        neighbours_begin_frame(self, is_request ? group_mac : message->mac, ETHERTYPE_IPV6),
        (const uint8_t *)&discovery, sizeof discovery);
}

GByteArray *neighbours_write(const struct endpoint *self, const struct neighbour_message *message)
{
    return address_is_ipv4(&message->sender) ? write_arp(self, message)
                                             : write_discovery(self, message);
}
