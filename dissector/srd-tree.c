// SPDX-License-Identifier: GPL-2.0-or-later
#include "srd-tree.h"

#include <epan/expert.h>
#include <epan/tfs.h>

static int proto_srd;

static int hf_wire[SRD_FIELD_COUNT];
static int hf_flag_immediate;
static int hf_flag_unsolicited;
static int hf_flag_marked;
static int hf_flag_counted;
static int hf_flags_reserved;
static int hf_can_read;
static int hf_can_write;
static int hf_grants_ecn;
static int hf_grants_stateless;
static int hf_capabilities_reserved;
static int hf_asks_ecn;
static int hf_asks_stateless;
static int hf_stream;
static int hf_psn_relative;
static int hf_floor_relative;
static int hf_packet_floor;
static int hf_packet_floor_relative;
static int hf_extension;
static int hf_range;
static int hf_range_first;
static int hf_range_last;
static int hf_range_verdict;
static int hf_range_first_psn;
static int hf_range_last_psn;
static int hf_body;
static int hf_body_length;
static int hf_crc;
static int hf_crc_status;

static int ett_srd = -1;
static int ett_flags = -1;
static int ett_capabilities = -1;
static int ett_extensions = -1;
static int ett_range = -1;

static expert_field ei_cut = EI_INIT;

// clang-format off
static hf_register_info fields[] = {
    {&hf_wire[SRD_F_VERSION],
     {"Version", "srd.version", FT_UINT8, BASE_DEC, NULL, 0, NULL, HFILL}},
    {&hf_wire[SRD_F_TYPE],
     {"Type", "srd.type", FT_UINT8, BASE_DEC, VALS(srd_type_names), 0, NULL, HFILL}},
    {&hf_wire[SRD_F_LENGTH],
     {"Length", "srd.length", FT_UINT16, BASE_DEC, NULL, 0,
      "Bytes in the packet, header and CRC included", HFILL}},
    {&hf_wire[SRD_F_FLAGS],
     {"Flags", "srd.flags", FT_UINT8, BASE_HEX, NULL, 0, NULL, HFILL}},
    {&hf_flag_immediate,
     {"Immediate", "srd.flags.immediate", FT_BOOLEAN, 8, TFS(&tfs_set_notset),
      SRD_FLAG_IMMEDIATE, "The packet has immediate data", HFILL}},
    {&hf_flag_unsolicited,
     {"Unsolicited", "srd.flags.unsolicited", FT_BOOLEAN, 8, TFS(&tfs_set_notset),
      SRD_FLAG_UNSOLICITED, "The WRITE uses up no receive WR", HFILL}},
    {&hf_flag_marked,
     {"Marked", "srd.flags.marked", FT_BOOLEAN, 8, TFS(&tfs_set_notset),
      SRD_FLAG_MARKED, "The trigger arrived with the ECN codepoint CE", HFILL}},
    {&hf_flag_counted,
     {"Counted", "srd.flags.counted", FT_BOOLEAN, 8, TFS(&tfs_set_notset),
      SRD_FLAG_COUNTED, "The header has the count of ECN marks", HFILL}},
    {&hf_flags_reserved,
     {"Reserved", "srd.flags.reserved", FT_UINT8, BASE_HEX, NULL, 0,
      "The flags that mean nothing in this packet", HFILL}},
    {&hf_wire[SRD_F_HLEN],
     {"Header length", "srd.hlen", FT_UINT8, BASE_DEC, NULL, 0, "The offset of the body", HFILL}},
    {&hf_wire[SRD_F_SERVICE_PORT],
     {"Service port", "srd.service_port", FT_UINT16, BASE_DEC, NULL, 0,
      "That of the device which sent this packet", HFILL}},
    {&hf_wire[SRD_F_TOKEN],
     {"Token", "srd.token", FT_UINT64, BASE_HEX, NULL, 0, "Names the context", HFILL}},
    {&hf_stream,
     {"Stream index", "srd.stream", FT_UINT32, BASE_DEC, NULL, 0,
      "The number of the context in this capture", HFILL}},
    {&hf_wire[SRD_F_NONCE],
     {"Nonce", "srd.nonce", FT_UINT64, BASE_HEX, NULL, 0, "Names the opening", HFILL}},
    {&hf_wire[SRD_F_PATH],
     {"Path", "srd.path", FT_UINT8, BASE_DEC, NULL, 0,
      "The sender's label for the path, which a reply echoes", HFILL}},
    {&hf_wire[SRD_F_ATTEMPT],
     {"Attempt", "srd.attempt", FT_UINT8, BASE_DEC, NULL, 0,
      "Earlier transmissions modulo 256, which a reply echoes", HFILL}},
    {&hf_wire[SRD_F_WINDOW],
     {"Window", "srd.window", FT_UINT16, BASE_DEC, NULL, 0,
      "How far past the floor the receiver takes PSNs", HFILL}},
    {&hf_wire[SRD_F_IDLE_MS],
     {"Idle time (ms)", "srd.idle_ms", FT_UINT32, BASE_DEC, NULL, 0,
      "How long the receiver keeps an unused context", HFILL}},
    {&hf_wire[SRD_F_PSN],
     {"PSN", "srd.psn", FT_UINT64, BASE_DEC, NULL, 0,
      "Packet sequence number: in a GRANT the first, in another reply the trigger's", HFILL}},
    {&hf_psn_relative,
     {"Relative PSN", "srd.psn.relative", FT_INT64, BASE_DEC, NULL, 0,
      "Counted from the GRANT's PSN, or else from the first floor in the capture", HFILL}},
    {&hf_wire[SRD_F_CAPABILITIES],
     {"Capabilities", "srd.capabilities", FT_UINT32, BASE_HEX, NULL, 0,
      "What the receiver serves", HFILL}},
    {&hf_can_read,
     {"READ", "srd.capabilities.read", FT_BOOLEAN, 32, TFS(&tfs_supported_not_supported),
      SRD_CAN_READ, NULL, HFILL}},
    {&hf_can_write,
     {"WRITE", "srd.capabilities.write", FT_BOOLEAN, 32, TFS(&tfs_supported_not_supported),
      SRD_CAN_WRITE, NULL, HFILL}},
    {&hf_grants_ecn,
     {"ECN echo", "srd.capabilities.ecn", FT_BOOLEAN, 32, TFS(&tfs_set_notset),
      SRD_ECN_ECHO << SRD_EXTENSIONS_SHIFT, "The context has this extension", HFILL}},
    {&hf_grants_stateless,
     {"Stateless RDMA", "srd.capabilities.stateless", FT_BOOLEAN, 32, TFS(&tfs_set_notset),
      SRD_STATELESS << SRD_EXTENSIONS_SHIFT, "The context has this extension", HFILL}},
    {&hf_capabilities_reserved,
     {"Reserved", "srd.capabilities.reserved", FT_UINT32, BASE_HEX, NULL, 0xFFFCFFFC, NULL, HFILL}},
    {&hf_wire[SRD_F_EXTENSIONS],
     {"Extensions", "srd.extensions", FT_UINT16, BASE_HEX, NULL, 0,
      "Those that the sender asks for", HFILL}},
    {&hf_asks_ecn,
     {"ECN echo", "srd.extensions.ecn", FT_BOOLEAN, 16, TFS(&tfs_set_notset), SRD_ECN_ECHO,
      NULL, HFILL}},
    {&hf_asks_stateless,
     {"Stateless RDMA", "srd.extensions.stateless", FT_BOOLEAN, 16, TFS(&tfs_set_notset),
      SRD_STATELESS, NULL, HFILL}},
    {&hf_wire[SRD_F_MAX_PACKET],
     {"Largest packet", "srd.max_packet", FT_UINT16, BASE_DEC, NULL, 0,
      "The largest length that the receiver can take or send", HFILL}},
    {&hf_wire[SRD_F_ACK_DELAY_US],
     {"ACK delay (us)", "srd.ack_delay_us", FT_UINT16, BASE_DEC, NULL, 0,
      "How long the receiver may hold a reply", HFILL}},
    {&hf_wire[SRD_F_LAG],
     {"Lag", "srd.lag", FT_UINT16, BASE_DEC, NULL, 0, "The PSN minus the sender's floor", HFILL}},
    {&hf_packet_floor,
     {"Packet's floor", "srd.packet_floor", FT_UINT64, BASE_DEC, NULL, 0,
      "The sender's lowest unresolved PSN", HFILL}},
    {&hf_packet_floor_relative,
     {"Relative packet's floor", "srd.packet_floor.relative", FT_INT64, BASE_DEC, NULL, 0,
      NULL, HFILL}},
    {&hf_wire[SRD_F_DEST_QP],
     {"Destination QP", "srd.dest_qp", FT_UINT16, BASE_DEC, NULL, 0, NULL, HFILL}},
    {&hf_wire[SRD_F_SRC_QP],
     {"Source QP", "srd.src_qp", FT_UINT16, BASE_DEC, NULL, 0, NULL, HFILL}},
    {&hf_wire[SRD_F_QKEY],
     {"Q_Key", "srd.qkey", FT_UINT32, BASE_HEX, NULL, 0, NULL, HFILL}},
    {&hf_wire[SRD_F_IMMEDIATE],
     {"Immediate data", "srd.immediate", FT_UINT32, BASE_HEX, NULL, 0,
      "For the receive completion", HFILL}},
    {&hf_wire[SRD_F_ADDRESS],
     {"Address", "srd.address", FT_UINT64, BASE_HEX, NULL, 0,
      "Where the packet's first byte lies in the receiver's memory", HFILL}},
    {&hf_wire[SRD_F_RKEY],
     {"Remote key", "srd.rkey", FT_UINT32, BASE_HEX, NULL, 0, "Names the memory region", HFILL}},
    {&hf_wire[SRD_F_EXTENT],
     {"Extent", "srd.extent", FT_UINT32, BASE_DEC, NULL, 0,
      "In a READ the bytes wanted, in a WRITE the length of the whole WR", HFILL}},
    {&hf_wire[SRD_F_VERDICT],
     {"Verdict", "srd.verdict", FT_UINT8, BASE_DEC, VALS(srd_verdict_names), 0,
      "That of the trigger", HFILL}},
    {&hf_wire[SRD_F_HOLD_NS],
     {"Hold time (ns)", "srd.hold_ns", FT_UINT32, BASE_DEC, NULL, 0,
      "From the trigger's arrival to this packet's departure", HFILL}},
    {&hf_wire[SRD_F_FLOOR],
     {"Floor", "srd.floor", FT_UINT64, BASE_DEC, NULL, 0,
      "The receiver's floor: the base of the ranges, which acknowledges nothing", HFILL}},
    {&hf_floor_relative,
     {"Relative floor", "srd.floor.relative", FT_INT64, BASE_DEC, NULL, 0, NULL, HFILL}},
    {&hf_wire[SRD_F_CE_COUNT],
     {"CE count", "srd.ce_count", FT_UINT32, BASE_DEC, NULL, 0,
      "The context's SENDs and WRITEs that have arrived with an ECN mark", HFILL}},
    {&hf_wire[SRD_F_COOKIE],
     {"Cookie", "srd.cookie", FT_UINT64, BASE_HEX, NULL, 0,
      "Proves that the requester can receive at its address", HFILL}},
    {&hf_wire[SRD_F_CLOCK],
     {"Clock (ns)", "srd.clock", FT_UINT64, BASE_DEC, NULL, 0,
      "The responder's time when this packet left", HFILL}},
    {&hf_wire[SRD_F_EXPIRES],
     {"Expires (ns)", "srd.expires", FT_UINT64, BASE_DEC, NULL, 0,
      "The responder's time from which it refuses this WRITE", HFILL}},
    {&hf_wire[SRD_F_RESERVED],
     {"Reserved", "srd.reserved", FT_BYTES, BASE_NONE, NULL, 0, NULL, HFILL}},
    {&hf_extension,
     {"Header extension", "srd.extension", FT_BYTES, BASE_NONE, NULL, 0,
      "Header bytes that this dissector does not know", HFILL}},
    {&hf_range,
     {"Range", "srd.range", FT_NONE, BASE_NONE, NULL, 0, "PSNs that share a verdict", HFILL}},
    {&hf_range_first,
     {"First", "srd.range.first", FT_UINT16, BASE_DEC, NULL, 0, "Counted from the floor", HFILL}},
    {&hf_range_last,
     {"Last", "srd.range.last", FT_UINT16, BASE_DEC, NULL, 0, "Counted from the floor", HFILL}},
    {&hf_range_verdict,
     {"Verdict", "srd.range.verdict", FT_UINT8, BASE_DEC, VALS(srd_verdict_names), 0, NULL, HFILL}},
    {&hf_range_first_psn,
     {"First PSN", "srd.range.first_psn", FT_UINT64, BASE_DEC, NULL, 0, NULL, HFILL}},
    {&hf_range_last_psn,
     {"Last PSN", "srd.range.last_psn", FT_UINT64, BASE_DEC, NULL, 0, NULL, HFILL}},
    {&hf_body,
     {"Body", "srd.body", FT_BYTES, BASE_NONE, NULL, 0, NULL, HFILL}},
    {&hf_body_length,
     {"Body length", "srd.body.length", FT_UINT32, BASE_DEC, NULL, 0,
      "Bytes on the wire, captured or not", HFILL}},
    {&hf_crc,
     {"CRC", "srd.crc", FT_UINT32, BASE_HEX, NULL, 0, "CRC32C of all earlier bytes", HFILL}},
    {&hf_crc_status,
     {"CRC status", "srd.crc.status", FT_UINT8, BASE_NONE, VALS(proto_checksum_vals), 0,
      NULL, HFILL}},
};

static ei_register_info experts[] = {
    {&ei_cut,
     {"srd.cut", PI_UNDECODED, PI_CHAT, "The capture holds only a part of this packet", EXPFILL}},
};
// clang-format on

// The packet that the functions below show, and the tree that they add it to.
typedef struct {
    tvbuff_t *tvb;
    proto_tree *tree;
    const srd_packet_t *packet;
    const srd_analysis_t *analysis;
} tree_target_t;

void srd_tree_register(int proto)
{
    static int *subtrees[] = {&ett_srd, &ett_flags, &ett_capabilities, &ett_extensions, &ett_range};
    proto_srd = proto;
    proto_register_field_array(proto, fields, G_N_ELEMENTS(fields));
    proto_register_subtree_array(subtrees, G_N_ELEMENTS(subtrees));
    expert_register_field_array(expert_register_protocol(proto), experts, G_N_ELEMENTS(experts));
}

static void add_psn(const tree_target_t *target, proto_tree *tree, int hf, uint64_t psn)
{
    proto_item_set_generated(proto_tree_add_uint64(tree, hf, target->tvb, 0, 0, psn));
}

static void add_relative(const tree_target_t *target, int hf, const srd_field_span_t *span,
                         uint64_t psn)
{
    if (target->analysis != NULL) {
        int64_t relative = srd_relative(target->analysis, psn);
        proto_item_set_generated(proto_tree_add_int64(target->tree, hf, target->tvb, span->offset,
                                                      span->size, relative));
    }
}

static void add_flags(const tree_target_t *target, proto_item *item, int offset)
{
    const srd_packet_t *packet = target->packet;
    proto_tree *tree = proto_item_add_subtree(item, ett_flags);
    const int by_bit[] = {hf_flag_immediate, hf_flag_unsolicited, hf_flag_marked, hf_flag_counted};
    for (size_t bit = 0; bit < G_N_ELEMENTS(by_bit); bit++) {
        if ((packet->allowed_flags >> bit & 1) != 0) {
            proto_tree_add_item(tree, by_bit[bit], target->tvb, offset, 1, ENC_BIG_ENDIAN);
        }
    }
    uint32_t reserved = (uint32_t)packet->value[SRD_F_FLAGS] ^ packet->flags;
    proto_tree_add_uint(tree, hf_flags_reserved, target->tvb, offset, 1, reserved);
}

static void add_bits(const tree_target_t *target, proto_item *item, const srd_field_span_t *span)
{
    static int *const asked[] = {&hf_asks_ecn, &hf_asks_stateless, NULL};
    static int *const granted[] = {&hf_can_read,
                                   &hf_can_write,
                                   &hf_grants_ecn,
                                   &hf_grants_stateless,
                                   &hf_capabilities_reserved,
                                   NULL};
    bool is_open = span->field == SRD_F_EXTENSIONS;
    proto_tree *tree = proto_item_add_subtree(item, is_open ? ett_extensions : ett_capabilities);
    proto_tree_add_bitmask_list(tree, target->tvb, (unsigned)span->offset, span->size,
                                is_open ? asked : granted, ENC_BIG_ENDIAN);
}

static void add_field(const tree_target_t *target, const srd_field_span_t *span)
{
    const uint64_t *value = target->packet->value;
    proto_item *item = proto_tree_add_item(target->tree, hf_wire[span->field], target->tvb,
                                           span->offset, span->size, ENC_BIG_ENDIAN);
    switch (span->field) {
    case SRD_F_FLAGS:
        add_flags(target, item, span->offset);
        break;
    case SRD_F_CAPABILITIES:
    case SRD_F_EXTENSIONS:
        add_bits(target, item, span);
        break;
    case SRD_F_PSN:
        add_relative(target, hf_psn_relative, span, value[SRD_F_PSN]);
        break;
    case SRD_F_FLOOR:
        add_relative(target, hf_floor_relative, span, value[SRD_F_FLOOR]);
        break;
    case SRD_F_LAG:
        if (value[SRD_F_LAG] <= value[SRD_F_PSN]) {
            uint64_t floor = value[SRD_F_PSN] - value[SRD_F_LAG];
            add_psn(target, target->tree, hf_packet_floor, floor);
            add_relative(target, hf_packet_floor_relative, span, floor);
        }
        break;
    default:
        break;
    }
}

static void add_range(const tree_target_t *target, int index)
{
    tvbuff_t *tvb = target->tvb;
    const srd_range_t *range = &target->packet->ranges[index];
    int offset = target->packet->body_offset + index * SRD_RANGE_SIZE;
    uint64_t first = target->packet->value[SRD_F_FLOOR] + range->first;
    uint64_t last = target->packet->value[SRD_F_FLOOR] + range->last;

    proto_item *item =
        proto_tree_add_item(target->tree, hf_range, tvb, offset, SRD_RANGE_SIZE, ENC_NA);
    proto_item_append_text(item, ": %s",
                           val_to_str_const(range->verdict, srd_verdict_names, "unknown"));
    if (target->analysis != NULL) {
        proto_item_append_text(item, ", %+" PRId64 " to %+" PRId64,
                               srd_relative(target->analysis, first),
                               srd_relative(target->analysis, last));
    }
    proto_tree *tree = proto_item_add_subtree(item, ett_range);
    proto_tree_add_item(tree, hf_range_first, tvb, offset, 2, ENC_BIG_ENDIAN);
    proto_tree_add_item(tree, hf_range_last, tvb, offset + SRD_RANGE_LAST_OFFSET, 2,
                        ENC_BIG_ENDIAN);
    proto_tree_add_item(tree, hf_range_verdict, tvb, offset + SRD_RANGE_VERDICT_OFFSET, 1,
                        ENC_BIG_ENDIAN);
    proto_tree_add_item(tree, hf_wire[SRD_F_RESERVED], tvb, offset + SRD_RANGE_RESERVED_OFFSET,
                        SRD_RANGE_SIZE - SRD_RANGE_RESERVED_OFFSET, ENC_NA);
    add_psn(target, tree, hf_range_first_psn, first);
    add_psn(target, tree, hf_range_last_psn, last);
}

// Adds as much as was captured.
static void add_bytes(const tree_target_t *target, int hf, int offset, int end)
{
    int size = MIN(end, target->packet->captured) - offset;
    if (size > 0) {
        proto_tree_add_item(target->tree, hf, target->tvb, offset, size, ENC_NA);
    }
}

static void add_body(const tree_target_t *target)
{
    const srd_packet_t *packet = target->packet;
    int offset = packet->body_offset;
    add_bytes(target, hf_extension, packet->known_hlen, offset);
    proto_item_set_generated(proto_tree_add_uint(target->tree, hf_body_length, target->tvb, 0, 0,
                                                 (uint32_t)packet->body_size));
    for (int i = 0; i < packet->range_count; i++) {
        add_range(target, i);
    }
    if (packet->type != SRD_ACK) {
        add_bytes(target, hf_body, offset, offset + packet->body_size);
    }
}

static void add_crc(const tree_target_t *target, packet_info *pinfo)
{
    const srd_packet_t *packet = target->packet;
    if (packet->cause != SRD_WELL_FORMED && packet->cause < SRD_CAUSE_CRC) {
        return; // Where the CRC lies is not known.
    }
    if (packet->captured < packet->size) {
        proto_item_set_generated(proto_tree_add_uint(target->tree, hf_crc_status, target->tvb, 0, 0,
                                                     PROTO_CHECKSUM_E_UNVERIFIED));
        return;
    }
    unsigned flags = packet->crc_checked ? PROTO_CHECKSUM_VERIFY : PROTO_CHECKSUM_NO_FLAGS;
    proto_tree_add_checksum(target->tree, target->tvb, (unsigned)(packet->size - SRD_CRC_SIZE),
                            hf_crc, hf_crc_status, NULL, pinfo, packet->crc, ENC_BIG_ENDIAN, flags);
}

proto_tree *srd_tree_add(tvbuff_t *tvb, packet_info *pinfo, proto_tree *root,
                         const srd_packet_t *packet, const srd_analysis_t *analysis)
{
    proto_item *item = proto_tree_add_item(root, proto_srd, tvb, 0, packet->captured, ENC_NA);
    tree_target_t target = {tvb, proto_item_add_subtree(item, ett_srd), packet, analysis};
    if (srd_has(packet, SRD_F_TYPE)) {
        proto_item_append_text(item, ", %s",
                               val_to_str_const(packet->type, srd_type_names, "unknown type"));
    }
    if (analysis != NULL) {
        uint32_t stream = analysis->context->stream;
        proto_item_append_text(item, ", Stream: %u", stream);
        proto_item_set_generated(proto_tree_add_uint(target.tree, hf_stream, tvb, 0, 0, stream));
    }
    for (int i = 0; i < packet->span_count; i++) {
        add_field(&target, &packet->spans[i]);
    }
    if (packet->has_body) {
        add_body(&target);
    }
    add_crc(&target, pinfo);
    if (packet->captured < packet->size) {
        expert_add_info(pinfo, item, &ei_cut);
    }
    return target.tree;
}
