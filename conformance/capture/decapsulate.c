#include "decapsulate.h"

#include "common/address.h"
#include "common/bytes.h"
#include "ip.h"

#include <netinet/in.h>

/* LINKTYPE_ numbers, which files use and libpcap's headers do not give. */
enum {
    LINK_NULL = 0,
    LINK_ETHERNET = 1,
    LINK_RAW_OF_MOST_SYSTEMS = 12,
    LINK_RAW_OF_OPENBSD = 14,
    LINK_LOOP = 108,
    LINK_COOKED = 113,
    LINK_ERF = 197,
    LINK_IPV4 = 228,
    LINK_IPV6 = 229,
    LINK_INFINIBAND = 247,
    LINK_COOKED_2 = 276,
};

/* What comes next: an EtherType, or one of the first six. */
enum layer {
    NOTHING,
    PAYLOAD,
    UDP,
    GRE,
    OTHER_PROTOCOL,
    LRH,
    IPV4 = 0x0800,
    ERSPAN_III = 0x22EB,
    ETHERNET = 0x6558,
    VLAN = 0x8100,
    IPV6 = 0x86DD,
    MPLS = 0x8847,
    QINQ = 0x88A8,
    ERSPAN_II = 0x88BE,
    GRH = 0x8915,
    OLD_QINQ = 0x9100,
};

enum {
    VXLAN_PORT = 4789,
    LINUX_VXLAN_PORT = 8472,
    GENEVE_PORT = 6081,
    VXLAN_HAS_NUMBER = 0x08,
};

struct cursor {
    const uint8_t *at;
    size_t left;
    struct datagram *datagram;
    bool opens_tunnels;
    bool takes_any_protocol;
    bool takes_infiniband;
};

/* NULL if there are fewer. */
static const uint8_t *take(struct cursor *cursor, size_t size)
{
    const uint8_t *start = cursor->at;

    if (size > cursor->left)
        return NULL;
    cursor->at += size;
    cursor->left -= size;
    return start;
}

static enum layer skip(struct cursor *cursor, size_t size, enum layer next)
{
    return take(cursor, size) ? next : NOTHING;
}

static void mark_tap(const struct cursor *cursor, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        cursor->datagram->tap = cursor->datagram->tap * 257 + bytes[i] + 1;
}

static enum layer ether_type(const uint8_t *at)
{
    return read_be16(at) >= IPV4 ? read_be16(at) : NOTHING;
}

/* A header that names what follows it, and tells where the frame was seen. */
static enum layer link_header(struct cursor *cursor, size_t size, size_t type_at)
{
    const uint8_t *header = take(cursor, size);

    if (!header)
        return NOTHING;
    mark_tap(cursor, header, size);
    return ether_type(header + type_at);
}

static enum layer bare_ip(const struct cursor *cursor)
{
    unsigned version = cursor->left > 0 ? cursor->at[0] >> 4 : 0;

    if (version == 4)
        return IPV4;
    return version == 6 ? IPV6 : NOTHING;
}

static enum layer over_ip(unsigned protocol)
{
    switch (protocol) {
    case IPPROTO_UDP:
        return UDP;
    case IPPROTO_GRE:
        return GRE;
    case IPPROTO_IPIP:
        return IPV4;
    case IPPROTO_IPV6:
        return IPV6;
    default:
        return NOTHING;
    }
}

static enum layer transport(const struct cursor *cursor, unsigned protocol)
{
    if (!cursor->takes_any_protocol || protocol == IPPROTO_UDP)
        return over_ip(protocol);
    cursor->datagram->protocol = (uint8_t)protocol;
    return ip_can_be_a_transport(protocol) ? OTHER_PROTOCOL : NOTHING;
}

/* What lies beyond is padding or an FCS. Offload may leave a length of 0. */
static void limit(struct cursor *cursor, size_t length)
{
    if (length > 0)
        cursor->left = MIN(cursor->left, length);
}

static enum layer ipv4(struct cursor *cursor)
{
    const unsigned offset_mask = 0x1FFF;
    const uint8_t *header = cursor->at;

    if (cursor->left < 20 || bare_ip(cursor) != IPV4 || (header[0] & 0xF) < 5 ||
        read_be16(header + 6) & offset_mask)
        return NOTHING;
    limit(cursor, read_be16(header + 2));
    mark_tap(cursor, header + 8, 1); /* the TTL */
    cursor->datagram->network_header = header;
    cursor->datagram->ecn = header[1] & ECN_MASK;
    cursor->datagram->from = address_from(header + 12, 4, 0);
    cursor->datagram->to = address_from(header + 16, 4, 0);
    return skip(cursor, (size_t)(header[0] & 0xF) * 4, transport(cursor, header[9]));
}

/* While segments are left, the header's destination is only the next stop. */
static void follow_route(const struct cursor *cursor, const uint8_t *header, size_t size)
{
    const uint8_t segment_routing = 4;

    if (header[3] > 0 && size >= 8 + 16)
        cursor->datagram->to =
            address_from(header[2] == segment_routing ? header + 8 : header + size - 16, 16, 0);
}

static enum layer ipv6_extensions(struct cursor *cursor, unsigned protocol)
{
    while (over_ip(protocol) == NOTHING && cursor->left >= 8) {
        const uint8_t *header = cursor->at;
        size_t size = ((size_t)header[1] + 1) * 8;

        if (protocol == IPPROTO_FRAGMENT && read_be16(header + 2) >> 3 == 0)
            size = 8;
        else if (protocol == IPPROTO_AH)
            size = ((size_t)header[1] + 2) * 4;
        else if (protocol != IPPROTO_HOPOPTS && protocol != IPPROTO_ROUTING &&
                 protocol != IPPROTO_DSTOPTS)
            return protocol == IPPROTO_FRAGMENT ? NOTHING : transport(cursor, protocol);
        if (!take(cursor, size))
            return NOTHING;
        if (protocol == IPPROTO_ROUTING)
            follow_route(cursor, header, size);
        protocol = header[0];
    }
    return transport(cursor, protocol);
}

static enum layer ipv6(struct cursor *cursor)
{
    const uint8_t *header = bare_ip(cursor) == IPV6 ? take(cursor, 40) : NULL;

    if (!header)
        return NOTHING;
    limit(cursor, read_be16(header + 4));
    mark_tap(cursor, header + 7, 1); /* the hop limit */
    cursor->datagram->network_header = header;
    cursor->datagram->ecn = header[1] >> 4 & ECN_MASK;
    cursor->datagram->from = address_from(header + 8, 16, 0);
    cursor->datagram->to = address_from(header + 24, 16, 0);
    return ipv6_extensions(cursor, header[6]);
}

static enum layer mpls(struct cursor *cursor)
{
    const uint8_t *label = take(cursor, 4);

    if (!label)
        return NOTHING;
    return label[2] & 1 ? bare_ip(cursor) : MPLS;
}

static enum layer gre(struct cursor *cursor)
{
    const uint8_t *header = take(cursor, 4);

    if (!header)
        return NOTHING;
    size_t has_checksum = header[0] >> 7 & 1;
    size_t has_key = header[0] >> 5 & 1;
    size_t has_sequence = header[0] >> 4 & 1;
    enum layer next = ether_type(header + 2);

    /* ERSPAN I has the EtherType of II, no sequence number and no header. */
    return skip(cursor, 4 * (has_checksum + has_key + has_sequence),
                next == ERSPAN_II && !has_sequence ? ETHERNET : next);
}

static enum layer erspan(struct cursor *cursor, enum layer type)
{
    const uint8_t *header = take(cursor, type == ERSPAN_II ? 8 : 12);

    if (!header)
        return NOTHING;
    mark_tap(cursor, header + 3, 1); /* the session */
    if (type == ERSPAN_II)
        return ETHERNET;
    bool has_platform_header = header[11] & 1;
    bool holds_ip = (header[10] >> 2 & 0x1F) != 0;

    if (has_platform_header && !take(cursor, 8))
        return NOTHING;
    return holds_ip ? bare_ip(cursor) : ETHERNET;
}

/* SRD begins with a 1, so it is never mistaken for a tunnel, even on a tunnel's port. */
static enum layer tunnel_in_udp(struct cursor *cursor, unsigned port)
{
    const uint8_t *header = cursor->at;

    if (cursor->left < 8)
        return PAYLOAD;
    bool is_vxlan = port == VXLAN_PORT || port == LINUX_VXLAN_PORT
                        ? header[0] & VXLAN_HAS_NUMBER
                        : read_be16(header) == VXLAN_HAS_NUMBER << 8 && read_be16(header + 2) == 0;
    bool is_geneve = port == GENEVE_PORT && header[0] >> 6 == 0 && (header[1] & 0x3F) == 0;

    if (!is_vxlan && !is_geneve)
        return PAYLOAD;
    mark_tap(cursor, header + 4, 3);
    return is_vxlan ? skip(cursor, 8, ETHERNET)
                    : skip(cursor, 8 + (size_t)header[0] * 4, ether_type(header + 2));
}

static enum layer udp(struct cursor *cursor)
{
    struct datagram *datagram = cursor->datagram;
    const uint8_t *header = take(cursor, 8);
    size_t length = header ? read_be16(header + 4) : 0;

    if (!header || (length > 0 && length < 8))
        return NOTHING;
    datagram->from.port = (uint16_t)read_be16(header);
    datagram->to.port = (uint16_t)read_be16(header + 2);
    datagram->size = length > 0 ? length - 8 : cursor->left;
    cursor->left = MIN(cursor->left, datagram->size);
    datagram->payload = (struct srdlab_bytes){cursor->at, cursor->left};
    return cursor->opens_tunnels ? tunnel_in_udp(cursor, datagram->to.port) : PAYLOAD;
}

static enum layer other_protocol(const struct cursor *cursor)
{
    cursor->datagram->size = cursor->left;
    cursor->datagram->payload = (struct srdlab_bytes){cursor->at, cursor->left};
    return PAYLOAD;
}

static enum layer infiniband(const struct cursor *cursor, enum framing framing,
                             const uint8_t *header, size_t size)
{
    struct datagram *datagram = cursor->datagram;

    datagram->framing = framing;
    datagram->network_header = header;
    datagram->size = size;
    datagram->payload = (struct srdlab_bytes){cursor->at, MIN(cursor->left, size)};
    return cursor->takes_infiniband ? PAYLOAD : NOTHING;
}

/* It is laid out as an IPv6 header. */
static enum layer grh(struct cursor *cursor)
{
    const uint8_t next_is_bth = 0x1B;
    const uint8_t *header = take(cursor, 40);

    if (!header || header[6] != next_is_bth)
        return NOTHING;
    cursor->datagram->from = address_from(header + 8, 16, 0);
    cursor->datagram->to = address_from(header + 24, 16, 0);
    return infiniband(cursor, FRAMING_GRH, header, read_be16(header + 4));
}

static enum layer lrh(struct cursor *cursor)
{
    const unsigned next_is_bth = 2;
    const uint8_t *header = take(cursor, 8);
    size_t length = header ? (size_t)(read_be16(header + 4) & 0x7FF) * 4 : 0;

    if (length < 8 || (header[1] & 3) < next_is_bth)
        return NOTHING;
    if ((header[1] & 3) > next_is_bth)
        return GRH;
    cursor->datagram->from = (struct srdlab_address){.port = (uint16_t)read_be16(header + 6)};
    cursor->datagram->to = (struct srdlab_address){.port = (uint16_t)read_be16(header + 2)};
    return infiniband(cursor, FRAMING_LRH, header, length - 8);
}

/* Endace's record format. Its type, and each extension header, says whether another follows. */
static enum layer erf_record(struct cursor *cursor)
{
    enum {
        TYPE_ETHERNET = 2,
        TYPE_INFINIBAND = 21,
        HAS_MORE = 0x80,
    };
    const uint8_t *header = take(cursor, 16);
    const uint8_t *last = header ? header + 8 : NULL;

    while (last && *last & HAS_MORE)
        last = take(cursor, 8);
    if (!last)
        return NOTHING;
    int type = header[8] & ~HAS_MORE;

    if (type == TYPE_ETHERNET)
        return skip(cursor, 2, ETHERNET);
    return type == TYPE_INFINIBAND ? LRH : NOTHING;
}

static enum layer strip_layer(struct cursor *cursor, enum layer layer)
{
    switch (layer) {
    case ETHERNET:
        return link_header(cursor, 14, 12);
    case VLAN:
    case QINQ:
    case OLD_QINQ:
        return link_header(cursor, 4, 2);
    case MPLS:
        return mpls(cursor);
    case IPV4:
        return ipv4(cursor);
    case IPV6:
        return ipv6(cursor);
    case GRE:
        return cursor->opens_tunnels ? gre(cursor) : NOTHING;
    case ERSPAN_II:
    case ERSPAN_III:
        return erspan(cursor, layer);
    case UDP:
        return udp(cursor);
    case LRH:
        return lrh(cursor);
    case GRH:
        return grh(cursor);
    case OTHER_PROTOCOL:
        return other_protocol(cursor);
    default:
        return NOTHING;
    }
}

/* PAYLOAD for a link type that is not known. */
static enum layer strip_link_layer(struct cursor *cursor, uint32_t link)
{
    switch (link) {
    case LINK_ETHERNET:
        return ETHERNET;
    case LINK_COOKED:
        return link_header(cursor, 16, 14);
    case LINK_COOKED_2:
        return link_header(cursor, 20, 0);
    case LINK_ERF:
        return erf_record(cursor);
    case LINK_INFINIBAND:
        return LRH;
    case LINK_NULL:
    case LINK_LOOP:
        /* The family is in some machine's byte order and numbering; IP's version says the same. */
        return take(cursor, 4) ? bare_ip(cursor) : NOTHING;
    case LINK_RAW_OF_MOST_SYSTEMS:
    case LINK_RAW_OF_OPENBSD:
    case LINK_RAW:
    case LINK_IPV4:
    case LINK_IPV6:
        return bare_ip(cursor);
    default:
        return PAYLOAD;
    }
}

bool decapsulate_knows_link(uint32_t link)
{
    return strip_link_layer(&(struct cursor){0}, link) != PAYLOAD;
}

/* The cursor comes with only its options. */
static bool strip_all(const struct frame *frame, struct datagram *datagram, struct cursor cursor)
{
    cursor.at = frame->bytes.data;
    cursor.left = frame->bytes.size;
    cursor.datagram = datagram;
    *datagram = (struct datagram){.tap = frame->interface};
    enum layer layer = strip_link_layer(&cursor, frame->link);

    if (layer == PAYLOAD)
        return false;
    for (unsigned depth = 0; layer > PAYLOAD && depth < DECAPSULATE_MAX_LAYERS; depth++)
        layer = strip_layer(&cursor, layer);
    datagram->is_too_deep = layer > PAYLOAD;
    return layer == PAYLOAD;
}

bool decapsulate(const struct frame *frame, struct datagram *datagram)
{
    return strip_all(frame, datagram, (struct cursor){.opens_tunnels = true});
}

bool decapsulate_with_infiniband(const struct frame *frame, struct datagram *datagram)
{
    return strip_all(frame, datagram,
                     (struct cursor){.opens_tunnels = true, .takes_infiniband = true});
}

bool decapsulate_outermost(const struct frame *frame, struct datagram *datagram)
{
    return strip_all(frame, datagram, (struct cursor){0});
}

bool decapsulate_any_protocol(const struct frame *frame, struct datagram *datagram)
{
    return strip_all(frame, datagram, (struct cursor){.takes_any_protocol = true});
}
