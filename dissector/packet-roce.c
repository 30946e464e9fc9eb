// SPDX-License-Identifier: GPL-2.0-or-later
// Sequence analysis for the reliable connection of RoCE and InfiniBand. It is a post-dissector:
// Wireshark's own dissector decodes the packet, and this adds a tree after it.
//
// Limits:
// - Only the first RoCE packet of a frame is analysed.
// - RoCEv2 is not found behind IPv6 extension headers, or in data that was reassembled or
// decrypted.
// - What is known of each packet is kept until the file is closed.
#include "packet-roce.h"

#include <epan/packet.h>
#include <epan/prefs.h>
#include <epan/proto_data.h>

#include "roce-tree.h"
#include "srd-compat.h"

static int proto_roce;

static srd_ws_bool check_icrc = true;
static unsigned least_timeout_us = 1000;

static roce_icrc_t verify(tvbuff_t *tvb, const roce_place_t *place)
{
    if (!tvb_bytes_exist(tvb, place->bth, place->size)) {
        return (roce_icrc_t){0};
    }
    uint32_t right = roce_compute_icrc(tvb, place);
    uint32_t sent = tvb_get_letohl(tvb, place->bth + place->size - ROCE_ICRC_SIZE);
    return (roce_icrc_t){true, right, sent != right};
}

// Seconds are cut to 32 bits, so that no difference of two times can overflow.
static roce_moment_t moment_of(const packet_info *pinfo)
{
    const int64_t ns_in_second = 1000000000;
    return (roce_moment_t){pinfo->num,
                           (uint32_t)pinfo->abs_ts.secs * ns_in_second + pinfo->abs_ts.nsecs};
}

static const roce_analysis_t *analysis_of(tvbuff_t *tvb, packet_info *pinfo,
                                          const roce_place_t *place)
{
    const int64_t ns_in_us = 1000;
    if (!PINFO_FD_VISITED(pinfo)) {
        roce_packet_t packet;
        roce_parse(tvb, place, &packet);
        p_add_proto_data(wmem_file_scope(), pinfo, proto_roce, 0,
                         roce_analyse(&packet, moment_of(pinfo), least_timeout_us * ns_in_us));
    }
    return p_get_proto_data(wmem_file_scope(), pinfo, proto_roce, 0);
}

static int dissect_roce(tvbuff_t *tvb, packet_info *pinfo, proto_tree *root, void *data _U_)
{
    roce_place_t place;
    if (!roce_locate(tvb, pinfo, &place)) {
        return 0;
    }
    roce_icrc_t icrc = check_icrc || !place.is_claimed ? verify(tvb, &place) : (roce_icrc_t){0};
    // Only its ICRC shows that a datagram which another protocol has taken is RoCE.
    if (!place.is_claimed && (!icrc.is_checked || icrc.is_wrong)) {
        return 0;
    }
    roce_tree_add(tvb, pinfo, root, &place, icrc,
                  icrc.is_wrong ? NULL : analysis_of(tvb, pinfo, &place));
    return (int)tvb_captured_length(tvb);
}

void proto_register_roce(void)
{
    proto_roce = proto_register_protocol("RoCE Sequence Analysis", "RoCE Analysis", "roce");
    register_postdissector(register_dissector("roce_analysis", dissect_roce, proto_roce));
    register_init_routine(roce_connections_init);

    module_t *preferences = prefs_register_protocol(proto_roce, NULL);
    prefs_register_bool_preference(preferences, "check_icrc", "Verify the ICRC",
                                   "Leave a packet with a wrong ICRC out of the analysis",
                                   &check_icrc);
    prefs_register_uint_preference(
        preferences, "least_timeout", "Shortest timeout (microseconds)",
        "A request that is repeated sooner, and follows no NAK, is a duplicate", 10,
        &least_timeout_us);
    roce_tree_register(proto_roce);
}

void proto_reg_handoff_roce(void)
{
    roce_locate_register();
}
