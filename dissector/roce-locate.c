// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the BTH in a frame that Wireshark has dissected.
//
// A post-dissector could ask for the offsets of other protocols' fields, but Wireshark would then
// build a tree for every frame of every capture. So the frame's list of layers says which header
// to look for, and that is recognised by its constants and its lengths.
#include "roce-packet.h"

#include <wiretap/wtap.h>

enum {
    ROCE_UDP_PORT = 4791,
    ROCE_ETHERTYPE = 0x8915,
    NEXT_IS_UDP = 17,
    NEXT_IS_BTH = 0x1B,
    LRH_BEFORE_BTH = 2,
    LRH_BEFORE_GRH = 3,
    IPV4_LEAST_SIZE = 20,
    SEARCHED_BYTES = 512,
};

typedef struct {
    bool has_infiniband;
    bool is_quoted; // By ICMP.
    int carrier;    // The protocol before InfiniBand.
    unsigned udp_headers;
} layers_t;

typedef struct {
    const uint8_t *data;
    int size;
} bytes_t;

static int proto_infiniband;
static int proto_udp;
static int proto_ethertype;
static int proto_icmp;
static int proto_icmpv6;

void roce_locate_register(void)
{
    proto_infiniband = proto_get_id_by_filter_name("infiniband");
    proto_udp = proto_get_id_by_filter_name("udp");
    proto_ethertype = proto_get_id_by_filter_name("ethertype");
    proto_icmp = proto_get_id_by_filter_name("icmp");
    proto_icmpv6 = proto_get_id_by_filter_name("icmpv6");
}

static layers_t read_layers(const packet_info *pinfo)
{
    layers_t layers = {0};
    for (wmem_list_frame_t *at = wmem_list_head(pinfo->layers); at != NULL;
         at = wmem_list_frame_next(at)) {
        int proto = GPOINTER_TO_INT(wmem_list_frame_data(at));
        if (proto == proto_infiniband) {
            layers.has_infiniband = true;
            break;
        }
        layers.is_quoted |= proto == proto_icmp || proto == proto_icmpv6;
        layers.udp_headers += proto == proto_udp;
        layers.carrier = proto;
    }
    return layers;
}

static int big_16(const uint8_t *at)
{
    return at[0] << 8 | at[1];
}

// Whether an IP header is at that offset, and is followed by a UDP header of the same length.
static bool match_udp(bytes_t frame, int offset, roce_place_t *place)
{
    const uint8_t *ip = frame.data + offset;
    bool is_ipv6 = ip[0] >> 4 == 6;
    int ip_size = is_ipv6 ? ROCE_GRH_SIZE : (ip[0] & 0xF) * 4;
    if ((!is_ipv6 && ip[0] >> 4 != 4) || ip_size < IPV4_LEAST_SIZE ||
        offset + ip_size + ROCE_UDP_SIZE > frame.size || ip[is_ipv6 ? 6 : 9] != NEXT_IS_UDP) {
        return false;
    }
    int udp_length = big_16(ip + ip_size + 4);
    *place = (roce_place_t){is_ipv6 ? ROCE_IN_IPV6 : ROCE_IN_IPV4, offset,
                            offset + ip_size + ROCE_UDP_SIZE, .size = udp_length - ROCE_UDP_SIZE};
    return udp_length == (is_ipv6 ? big_16(ip + 4) : big_16(ip + 2) - ip_size);
}

// Tunnels may put other UDP headers first.
static bool find_udp(bytes_t frame, unsigned ordinal, roce_place_t *place)
{
    for (int offset = 0; offset < frame.size; offset++) {
        if (match_udp(frame, offset, place) && --ordinal == 0) {
            return true;
        }
    }
    return false;
}

static bool match_grh(bytes_t frame, int offset, roce_place_t *place)
{
    if (offset + ROCE_GRH_SIZE > frame.size || frame.data[offset + 6] != NEXT_IS_BTH) {
        return false;
    }
    *place = (roce_place_t){ROCE_IN_GRH, offset, offset + ROCE_GRH_SIZE,
                            .size = big_16(frame.data + offset + 4)};
    return true;
}

// Linux's second cooked header alone has its EtherType first, and not just before the GRH.
static bool find_grh(bytes_t frame, const packet_info *pinfo, roce_place_t *place)
{
    const int cooked_size = 20;
    for (int offset = 0; offset + 2 <= frame.size; offset++) {
        bool is_cooked =
            offset == 0 && pinfo->rec->rec_header.packet_header.pkt_encap == WTAP_ENCAP_SLL2;
        if (big_16(frame.data + offset) == ROCE_ETHERTYPE &&
            match_grh(frame, is_cooked ? cooked_size : offset + 2, place)) {
            return true;
        }
    }
    return false;
}

// Wireshark takes ERF's header off before the frame begins.
static bool match_lrh(bytes_t frame, roce_place_t *place)
{
    int next = frame.size >= ROCE_LRH_SIZE ? frame.data[1] & 3 : 0;
    if (next != LRH_BEFORE_BTH) {
        return next == LRH_BEFORE_GRH && match_grh(frame, ROCE_LRH_SIZE, place);
    }
    int words = big_16(frame.data + 4) & 0x7FF;
    *place = (roce_place_t){ROCE_IN_LRH, 0, ROCE_LRH_SIZE, .size = words * 4 - ROCE_LRH_SIZE};
    return true;
}

bool roce_locate(tvbuff_t *tvb, const packet_info *pinfo, roce_place_t *place)
{
    layers_t layers = read_layers(pinfo);
    // Wireshark gives a datagram to the protocol of its lower port, which may be the source port.
    bool is_to_port = pinfo->ptype == PT_UDP && pinfo->destport == ROCE_UDP_PORT;
    if (layers.is_quoted || (!layers.has_infiniband && !is_to_port)) {
        return false;
    }
    int size = (int)MIN(tvb_captured_length(tvb), SEARCHED_BYTES);
    bytes_t frame = {tvb_get_ptr(tvb, 0, size), size};
    bool is_found;
    if (!layers.has_infiniband || layers.carrier == proto_udp) {
        is_found = find_udp(frame, layers.udp_headers, place);
    } else if (layers.carrier == proto_ethertype) {
        is_found = find_grh(frame, pinfo, place);
    } else {
        is_found = match_lrh(frame, place);
    }
    place->is_claimed = layers.has_infiniband;
    return is_found && place->size >= ROCE_BTH_SIZE + ROCE_ICRC_SIZE &&
           tvb_bytes_exist(tvb, place->bth, ROCE_BTH_SIZE);
}
