// SPDX-License-Identifier: GPL-2.0-or-later
// A dissector for IP over SRD, as srdlab's spec/tunnel.md describes it. That is not the format of
// AWS's ENA Express.
//
// This file registers the protocol, finds repeated messages and hands inner packets on.
//
// Limits:
// - Inner packets are handed on in the order of the capture, and not in that of their flow.
// - Each message is checked alone.
#include "packet-srd-tunnel.h"

#include <epan/packet.h>
#include <epan/prefs.h>
#include <wsutil/crc32.h>

#include "packet-srd.h"
#include "srd-compat.h"
#include "srd-tunnel-tree.h"

#define TUNNEL_QP 0x4950
#define TUNNEL_QKEY 0x54554E31

// An ORDERED message, and where it was first seen. The CRC covers the inner addresses too.
typedef struct {
    uint64_t flow_and_sequence;
    uint32_t crc;
    uint32_t frame;
    int offset;
} sighting_t;

static int proto_tunnel;
static dissector_handle_t tunnel_handle;
static dissector_handle_t ip_handle;
static wmem_map_t *sightings;
static srd_ws_bool dissect_repeats;

static unsigned hash_sighting(const void *sighting)
{
    const sighting_t *key = sighting;
    return g_int64_hash(&key->flow_and_sequence) ^ key->crc;
}

static gboolean is_same_message(const void *first, const void *second)
{
    const sighting_t *a = first;
    const sighting_t *b = second;
    return a->flow_and_sequence == b->flow_and_sequence && a->crc == b->crc;
}

// The PSN would not do, since a retry after an RNR has a new one.
static tunnel_repeat_t ordered_repeat(tvbuff_t *tvb, const packet_info *pinfo)
{
    int inner_size = (int)tvb_captured_length(tvb) - TUNNEL_HEADER_SIZE;
    sighting_t now = {
        .flow_and_sequence = tvb_get_ntoh64(tvb, 4),
        .crc = crc32c_calculate(tvb_get_ptr(tvb, TUNNEL_HEADER_SIZE, inner_size), inner_size, 0),
        .frame = pinfo->num,
        .offset = tvb_raw_offset(tvb),
    };
    const sighting_t *first = wmem_map_lookup(sightings, &now);
    if (first == NULL && !PINFO_FD_VISITED(pinfo)) {
        sighting_t *kept = wmem_memdup(wmem_file_scope(), &now, sizeof now);
        wmem_map_insert(sightings, kept, kept);
    }
    if (first == NULL || (first->frame == now.frame && first->offset == now.offset)) {
        return (tunnel_repeat_t){0};
    }
    return (tunnel_repeat_t){true, first->frame};
}

static tunnel_repeat_t repeat_of(tvbuff_t *tvb, const packet_info *pinfo,
                                 const tunnel_message_t *message, const srd_payload_info_t *info)
{
    // A packet that ICMP quotes is not being sent.
    if (message->type == TUNNEL_ORDERED && !pinfo->flags.in_error_pkt) {
        return ordered_repeat(tvb, pinfo);
    }
    return (tunnel_repeat_t){.is_repeat = info->seen_before};
}

static bool is_message(const srd_payload_info_t *info)
{
    return info != NULL && info->type == SRD_SEND && info->dest_qp == TUNNEL_QP &&
           info->qkey == TUNNEL_QKEY && !info->has_immediate;
}

static int dissect_tunnel(tvbuff_t *tvb, packet_info *pinfo, proto_tree *root, void *data)
{
    if (!is_message(data)) {
        return 0;
    }
    tunnel_message_t message;
    tunnel_parse(tvb, &message);
    bool has_rest = tvb_captured_length(tvb) > TUNNEL_HEADER_SIZE;
    bool has_inner = has_rest && message.cause == NULL && tunnel_has_inner(&message);
    tunnel_repeat_t repeat =
        has_inner ? repeat_of(tvb, pinfo, &message, data) : (tunnel_repeat_t){0};

    col_set_str(pinfo->cinfo, COL_PROTOCOL, "SRD tunnel");
    tunnel_tree_add(tvb, pinfo, root, &message, repeat);
    if (has_inner && (dissect_repeats || !repeat.is_repeat)) {
        // The fence keeps SRD's summary, which marks losses, in front of the inner packet's.
        col_append_str(pinfo->cinfo, COL_INFO, ": ");
        col_set_fence(pinfo->cinfo, COL_INFO);
        call_dissector(ip_handle, tvb_new_subset_remaining(tvb, TUNNEL_HEADER_SIZE), pinfo, root);
    } else if (has_rest) {
        call_data_dissector(tvb_new_subset_remaining(tvb, TUNNEL_HEADER_SIZE), pinfo, root);
    }
    return (int)tvb_captured_length(tvb);
}

void proto_register_srd_tunnel(void)
{
    proto_tunnel = proto_register_protocol("IP over SRD", "SRD tunnel", "srd_tunnel");
    tunnel_handle = register_dissector("srd_tunnel", dissect_tunnel, proto_tunnel);
    sightings = wmem_map_new_autoreset(wmem_epan_scope(), wmem_file_scope(), hash_sighting,
                                       is_same_message);
    prefs_register_bool_preference(prefs_register_protocol(proto_tunnel, NULL), "dissect_repeats",
                                   "Dissect repeated inner packets",
                                   "TCP then takes SRD's retransmissions for its own",
                                   &dissect_repeats);
    tunnel_tree_register(proto_tunnel);
}

void proto_reg_handoff_srd_tunnel(void)
{
    // It passes IPv6 on by itself.
    ip_handle = find_dissector_add_dependency("ip", proto_tunnel);
    dissector_add_uint(SRD_QP_TABLE, TUNNEL_QP, tunnel_handle);
}
