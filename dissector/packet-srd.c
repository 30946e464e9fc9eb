// SPDX-License-Identifier: GPL-2.0-or-later
// A dissector for SRD, the Scalable Reliable Datagram transport, in the open wire format of
// srdlab's spec/packets.md. That is not the wire format of AWS.
//
// This file registers the protocol, recognises datagrams and splits them into packets.
//
// Limits:
// - The heuristic takes only well-formed packets, and only those that no other dissector took.
// - A context that is seen on both sides of a NAT counts as two.
// - The packets of a READ or WRITE are not put together.
// - `attempt` wraps, so it is misread where a capture skips 128 or more of one PSN in a row.
// - What is known of each packet is kept until the file is closed.
#include "packet-srd.h"

#include <epan/packet.h>
#include <epan/prefs.h>
#include <epan/proto_data.h>

#include "srd-analysis.h"
#include "srd-compat.h"
#include "srd-info.h"
#include "srd-payload.h"
#include "srd-recognise.h"
#include "srd-stats.h"
#include "srd-tree-analysis.h"
#include "srd-tree.h"

#define DEFAULT_PORT 7373 // Not registered with IANA.

static int proto_srd;
static dissector_handle_t srd_handle;

static srd_ws_bool skip_foreign = true;
static srd_ws_bool check_crc = true;
static srd_ws_bool analyze_psns = true;
static srd_ws_bool relative_psns = true;

// The packet's place in its frame, where merging or a tunnel can put several.
static uint32_t next_packet_index(packet_info *pinfo)
{
    uint32_t *count = p_get_proto_data(pinfo->pool, pinfo, proto_srd, SRD_POOL_PACKET_COUNT);
    if (count == NULL) {
        count = wmem_new0(pinfo->pool, uint32_t);
        p_add_proto_data(pinfo->pool, pinfo, proto_srd, SRD_POOL_PACKET_COUNT, count);
    }
    return (*count)++;
}

static const srd_analysis_t *analysis_of(tvbuff_t *tvb, packet_info *pinfo,
                                         const srd_datagram_t *datagram, const srd_packet_t *packet)
{
    // A packet that ICMP quotes is not being sent.
    if (pinfo->flags.in_error_pkt || !srd_has_context(packet)) {
        return NULL;
    }
    uint32_t index = next_packet_index(pinfo);
    if (!PINFO_FD_VISITED(pinfo)) {
        srd_analysis_t *analysis = srd_analyse(tvb, datagram, packet, analyze_psns);
        p_add_proto_data(wmem_file_scope(), pinfo, proto_srd, index, analysis);
    }
    const srd_analysis_t *analysis = p_get_proto_data(wmem_file_scope(), pinfo, proto_srd, index);
    // A sub-dissector that carries SRD itself may find other packets on a later pass.
    return analysis != NULL && analysis->type == packet->type ? analysis : NULL;
}

static void dissect_packet(tvbuff_t *tvb, int size, packet_info *pinfo, proto_tree *root,
                           const srd_datagram_t *datagram)
{
    srd_packet_t packet;
    srd_parse(tvb, size, check_crc, &packet);
    const srd_analysis_t *analysis = analysis_of(tvb, pinfo, datagram, &packet);

    srd_info_append(pinfo->cinfo, &packet, analysis, relative_psns);
    proto_tree *tree = srd_tree_add(tvb, pinfo, root, &packet, analysis);
    srd_tree_analysis_add(tvb, pinfo, tree, &packet, analysis);
    if (analysis != NULL) {
        srd_stats_report(pinfo, &packet, analysis);
    }
    srd_payload_dissect(tvb, pinfo, root, &packet, analysis);
}

// In an ICMP error or a first IP fragment the tvb ends before the datagram does.
static bool is_partial(const packet_info *pinfo)
{
    return pinfo->flags.in_error_pkt || pinfo->fragmented;
}

// The size on the wire of the packet at an offset.
static int packet_size(tvbuff_t *tvb, const packet_info *pinfo, int offset, bool merged)
{
    int length = srd_peek_length(tvb, offset);
    int rest = (int)tvb_reported_length(tvb) - offset;
    if (is_partial(pinfo)) {
        return length != 0 ? length : MAX(rest, SRD_COMMON_SIZE + SRD_CRC_SIZE);
    }
    return merged && length != 0 ? length : rest;
}

static srd_datagram_t datagram_of(const packet_info *pinfo)
{
    return (srd_datagram_t){
        .source = pinfo->src,
        .destination = pinfo->dst,
        .source_port = (uint16_t)pinfo->srcport,
        .destination_port = (uint16_t)pinfo->destport,
        .frame = pinfo->num,
        .time = pinfo->abs_ts,
    };
}

static int dissect_datagram(tvbuff_t *tvb, packet_info *pinfo, proto_tree *root)
{
    srd_datagram_t datagram = datagram_of(pinfo);
    col_set_str(pinfo->cinfo, COL_PROTOCOL, "SRD");
    col_clear(pinfo->cinfo, COL_INFO);

    bool merged = srd_is_merged(tvb);
    int captured = (int)tvb_captured_length(tvb);
    if (!PINFO_FD_VISITED(pinfo)) {
        srd_recognise_learn(tvb, packet_size(tvb, pinfo, 0, merged), &datagram);
    }
    int offset = 0;
    while (offset < captured) {
        if (offset > 0) {
            // The fence keeps a sub-dissector from clearing what earlier packets wrote.
            col_append_str(pinfo->cinfo, COL_INFO, " | ");
            col_set_fence(pinfo->cinfo, COL_INFO);
            // An inner packet has put its own addresses there.
            copy_address_shallow(&pinfo->src, &datagram.source);
            copy_address_shallow(&pinfo->dst, &datagram.destination);
        }
        int size = packet_size(tvb, pinfo, offset, merged);
        dissect_packet(tvb_new_subset_length(tvb, offset, size), size, pinfo, root, &datagram);
        offset += size;
    }
    return captured;
}

// Other transports use the default port too. On a port that the user has named, all is SRD.
static int dissect_srd(tvbuff_t *tvb, packet_info *pinfo, proto_tree *root, void *data _U_)
{
    if (skip_foreign && pinfo->match_uint == DEFAULT_PORT) {
        srd_datagram_t datagram = datagram_of(pinfo);
        if (!srd_recognise(tvb, packet_size(tvb, pinfo, 0, srd_is_merged(tvb)), &datagram)) {
            return 0;
        }
    }
    return dissect_datagram(tvb, pinfo, root);
}

// A whole packet is recognised by its CRC. A truncated one has none, so its header must be exactly
// as this version and its known extensions send it.
static bool looks_like_srd(tvbuff_t *tvb, const packet_info *pinfo)
{
    if (srd_peek_length(tvb, 0) == 0) {
        return false;
    }
    srd_packet_t packet;
    srd_parse(tvb, packet_size(tvb, pinfo, 0, srd_is_merged(tvb)), true, &packet);
    if (packet.cause != SRD_WELL_FORMED) {
        return false;
    }
    return packet.crc_checked || (packet.captured >= SRD_COMMON_SIZE && !packet.reserved_set &&
                                  packet.body_offset == packet.known_hlen);
}

// Each datagram is tested alone. Tying a UDP conversation to SRD would save little, as a context
// has so many, and would claim whatever uses those ports next.
static srd_ws_bool dissect_srd_heuristic(tvbuff_t *tvb, packet_info *pinfo, proto_tree *root,
                                         void *data _U_)
{
    return looks_like_srd(tvb, pinfo) && dissect_datagram(tvb, pinfo, root) != 0;
}

void proto_register_srd(void)
{
    proto_srd = proto_register_protocol("Scalable Reliable Datagram", "SRD", "srd");
    srd_handle = register_dissector("srd", dissect_srd, proto_srd);
    register_init_routine(srd_contexts_init);

    module_t *preferences = prefs_register_protocol(proto_srd, NULL);
    prefs_register_bool_preference(preferences, "skip_foreign", "Leave other protocols alone",
                                   "On port 7373, skip datagrams that do not resemble SRD",
                                   &skip_foreign);
    prefs_register_bool_preference(preferences, "check_crc", "Verify the CRC",
                                   "Take a packet with a wrong CRC for malformed", &check_crc);
    prefs_register_bool_preference(preferences, "analyze_psns", "Analyze PSNs",
                                   "Link packets to their replies, and find retransmissions",
                                   &analyze_psns);
    prefs_register_bool_preference(preferences, "relative_psns", "Relative PSNs in the Info column",
                                   "Count PSNs from the first of their context", &relative_psns);

    srd_tree_register(proto_srd);
    srd_tree_analysis_register(proto_srd);
    srd_payload_register(proto_srd, preferences);
    srd_stats_register();
}

void proto_reg_handoff_srd(void)
{
    dissector_add_uint_range_with_preference("udp.port", G_STRINGIFY(DEFAULT_PORT), srd_handle);
    heur_dissector_add("udp", dissect_srd_heuristic, "SRD over UDP", "srd_udp", proto_srd,
                       HEURISTIC_ENABLE);
}
