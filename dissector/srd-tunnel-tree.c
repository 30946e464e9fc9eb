// SPDX-License-Identifier: GPL-2.0-or-later
#include "srd-tunnel-tree.h"

#include <epan/expert.h>

static int proto_tunnel;
static int hf_type = -1;
static int hf_flags = -1;
static int hf_answer = -1;
static int hf_mtu = -1;
static int hf_mode = -1;
static int hf_tcp = -1;
static int hf_udp = -1;
static int hf_unordered = -1;
static int hf_lag = -1;
static int hf_flow = -1;
static int hf_sequence = -1;
static int hf_floor = -1;
static int hf_size = -1;
static int hf_cause = -1;
static int hf_repeat_of = -1;
static int ett_tunnel = -1;
static int ett_bits = -1;
static expert_field ei_malformed = EI_INIT;
static expert_field ei_reserved = EI_INIT;
static expert_field ei_address = EI_INIT;
static expert_field ei_repeat = EI_INIT;
static expert_field ei_cut = EI_INIT;

static const value_string type_names[] = {
    {TUNNEL_HELLO, "HELLO"},     {TUNNEL_PROBE, "PROBE"},         {TUNNEL_BYE, "BYE"},
    {TUNNEL_ORDERED, "ORDERED"}, {TUNNEL_UNORDERED, "UNORDERED"}, {0, NULL},
};

// clang-format off
#define FIELD(id, label, name, type, base, names, mask) \
    {&(id), {label, "srd_tunnel." name, type, base, names, mask, NULL, HFILL}}

static hf_register_info fields[] = {
    FIELD(hf_type, "Type", "type", FT_UINT8, BASE_DEC, VALS(type_names), 0),
    FIELD(hf_flags, "Flags", "flags", FT_UINT8, BASE_HEX, NULL, 0),
    FIELD(hf_answer, "Wants an answer", "flags.answer", FT_BOOLEAN, 8, NULL, 0x01),
    FIELD(hf_mtu, "MTU", "mtu", FT_UINT16, BASE_DEC, NULL, 0),
    FIELD(hf_mode, "Mode", "mode", FT_UINT8, BASE_HEX, NULL, 0),
    FIELD(hf_tcp, "Takes TCP", "mode.tcp", FT_BOOLEAN, 8, NULL, 0x01),
    FIELD(hf_udp, "Takes UDP", "mode.udp", FT_BOOLEAN, 8, NULL, 0x02),
    FIELD(hf_unordered, "Sends UDP unordered", "mode.unordered", FT_BOOLEAN, 8, NULL, 0x04),
    FIELD(hf_lag, "Lag", "lag", FT_UINT16, BASE_DEC, NULL, 0),
    FIELD(hf_flow, "Flow number", "flow", FT_UINT32, BASE_HEX, NULL, 0),
    FIELD(hf_sequence, "Sequence number", "sequence", FT_UINT32, BASE_DEC, NULL, 0),
    FIELD(hf_floor, "Flow floor", "floor", FT_UINT32, BASE_DEC, NULL, 0),
    FIELD(hf_size, "Bytes after the header", "size", FT_UINT32, BASE_DEC, NULL, 0),
    FIELD(hf_cause, "Cause", "malformed.cause", FT_STRING, BASE_NONE, NULL, 0),
    FIELD(hf_repeat_of, "First seen in", "repeat_of", FT_FRAMENUM, BASE_NONE, NULL, 0),
};

static ei_register_info experts[] = {
    {&ei_malformed, {"srd_tunnel.malformed", PI_MALFORMED, PI_ERROR,
                     "Malformed tunnel message (SRD-TUN-1)", EXPFILL}},
    {&ei_reserved, {"srd_tunnel.reserved_set", PI_PROTOCOL, PI_WARN,
                    "A reserved byte or bit is set (SRD-TUN-1)", EXPFILL}},
    {&ei_address, {"srd_tunnel.wrong_address", PI_PROTOCOL, PI_ERROR,
                   "The inner packet has other addresses than the outer one (SRD-TUN-2)", EXPFILL}},
    {&ei_repeat, {"srd_tunnel.repeat", PI_SEQUENCE, PI_CHAT,
                  "This inner packet was seen before", EXPFILL}},
    {&ei_cut, {"srd_tunnel.cut", PI_UNDECODED, PI_NOTE,
               "The snap length cut the tunnel's header", EXPFILL}},
};
// clang-format on

void tunnel_tree_register(int proto)
{
    static int *subtrees[] = {&ett_tunnel, &ett_bits};
    proto_tunnel = proto;
    proto_register_field_array(proto, fields, G_N_ELEMENTS(fields));
    proto_register_subtree_array(subtrees, G_N_ELEMENTS(subtrees));
    expert_register_field_array(expert_register_protocol(proto), experts, G_N_ELEMENTS(experts));
}

static void add_hello(tvbuff_t *tvb, packet_info *pinfo, proto_tree *tree)
{
    static int *const flags[] = {&hf_answer, NULL};
    static int *const modes[] = {&hf_tcp, &hf_udp, &hf_unordered, NULL};
    proto_tree_add_bitmask(tree, tvb, 1, hf_flags, ett_bits, flags, ENC_BIG_ENDIAN);
    proto_tree_add_item(tree, hf_mtu, tvb, 2, 2, ENC_BIG_ENDIAN);
    proto_tree_add_bitmask(tree, tvb, 4, hf_mode, ett_bits, modes, ENC_BIG_ENDIAN);
    col_append_fstr(pinfo->cinfo, COL_INFO, " MTU=%u", tvb_get_ntohs(tvb, 2));
}

static void add_ordered(tvbuff_t *tvb, packet_info *pinfo, proto_tree *tree)
{
    uint32_t lag = 0;
    uint32_t flow = 0;
    uint32_t sequence = 0;
    proto_tree_add_item_ret_uint(tree, hf_lag, tvb, 2, 2, ENC_BIG_ENDIAN, &lag);
    proto_tree_add_item_ret_uint(tree, hf_flow, tvb, 4, 4, ENC_BIG_ENDIAN, &flow);
    proto_tree_add_item_ret_uint(tree, hf_sequence, tvb, 8, 4, ENC_BIG_ENDIAN, &sequence);
    proto_item_set_generated(proto_tree_add_uint(tree, hf_floor, tvb, 0, 0, sequence - lag));
    col_append_fstr(pinfo->cinfo, COL_INFO, " Flow=0x%x Sequence=%u", flow, sequence);
}

static void add_header(tvbuff_t *tvb, packet_info *pinfo, proto_tree *tree, uint8_t type)
{
    uint32_t size = tvb_reported_length(tvb) - TUNNEL_HEADER_SIZE;
    col_append_sep_str(pinfo->cinfo, COL_INFO, ": ", val_to_str_const(type, type_names, "Unknown"));
    proto_tree_add_item(tree, hf_type, tvb, 0, 1, ENC_BIG_ENDIAN);
    if (type == TUNNEL_HELLO) {
        add_hello(tvb, pinfo, tree);
    } else if (type == TUNNEL_ORDERED) {
        add_ordered(tvb, pinfo, tree);
    }
    proto_item_set_generated(proto_tree_add_uint(tree, hf_size, tvb, 0, 0, size));
}

static bool has_wrong_address(const packet_info *pinfo, const tunnel_message_t *message)
{
    return message->source.type != AT_NONE &&
           !(addresses_equal(&message->source, &pinfo->src) &&
             addresses_equal(&message->destination, &pinfo->dst));
}

static void add_faults(tvbuff_t *tvb, packet_info *pinfo, proto_tree *tree,
                       const tunnel_message_t *message)
{
    if (message->cause != NULL) {
        proto_item *cause = proto_tree_add_string(tree, hf_cause, tvb, 0, 0, message->cause);
        proto_item_set_generated(cause);
        expert_add_info(pinfo, cause, &ei_malformed);
        col_append_fstr(pinfo->cinfo, COL_INFO, " [Malformed: %s]", message->cause);
        return;
    }
    if (!message->whole_header) {
        proto_tree_add_expert(tree, pinfo, &ei_cut, tvb, 0, 0);
    }
    if (message->reserved_set) {
        proto_tree_add_expert(tree, pinfo, &ei_reserved, tvb, 0, 0);
    }
    if (has_wrong_address(pinfo, message)) {
        proto_tree_add_expert(tree, pinfo, &ei_address, tvb, 0, 0);
        col_append_str(pinfo->cinfo, COL_INFO, " [Wrong address]");
    }
}

void tunnel_tree_add(tvbuff_t *tvb, packet_info *pinfo, proto_tree *root,
                     const tunnel_message_t *message, tunnel_repeat_t repeat)
{
    int size = MIN(TUNNEL_HEADER_SIZE, (int)tvb_captured_length(tvb));
    proto_item *item = proto_tree_add_item(root, proto_tunnel, tvb, 0, size, ENC_NA);
    proto_tree *tree = proto_item_add_subtree(item, ett_tunnel);
    if (message->whole_header) {
        add_header(tvb, pinfo, tree, message->type);
    }
    add_faults(tvb, pinfo, tree, message);
    if (repeat.is_repeat) {
        proto_tree_add_expert(tree, pinfo, &ei_repeat, tvb, 0, 0);
    }
    if (repeat.first_frame != 0) {
        proto_item_set_generated(
            proto_tree_add_uint(tree, hf_repeat_of, tvb, 0, 0, repeat.first_frame));
    }
}
