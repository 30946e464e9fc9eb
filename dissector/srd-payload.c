// SPDX-License-Identifier: GPL-2.0-or-later
#include "srd-payload.h"

#include <stdio.h>

#include <epan/decode_as.h>
#include <epan/exceptions.h>
#include <epan/proto_data.h>
#include <epan/show_exception.h>

#include "srd-compat.h"

static int proto_srd;
static dissector_table_t qp_table;
static heur_dissector_list_t heuristics;
static srd_ws_bool try_heuristic_first;

static void *current_qp(packet_info *pinfo)
{
    return p_get_proto_data(pinfo->pool, pinfo, proto_srd, SRD_POOL_DEST_QP);
}

static void prompt_for_qp(packet_info *pinfo, char *result)
{
    (void)snprintf(result, MAX_DECODE_AS_PROMPT_LEN, "SRD QP %u as",
                   GPOINTER_TO_UINT(current_qp(pinfo)));
}

void srd_payload_register(int proto, module_t *preferences)
{
    static build_valid_func builders[] = {current_qp};
    static decode_as_value_t values = {prompt_for_qp, G_N_ELEMENTS(builders), builders};
    static decode_as_t decode_as = {
        .name = "srd",
        .table_name = SRD_QP_TABLE,
        .num_items = 1,
        .values = &values,
        .populate_list = decode_as_default_populate_list,
        .reset_value = decode_as_default_reset,
        .change_value = decode_as_default_change,
    };
    proto_srd = proto;
    qp_table = register_dissector_table(SRD_QP_TABLE, "SRD QP", proto, FT_UINT16, BASE_DEC);
    register_decode_as(&decode_as);
#if SRD_WIRESHARK_4_4
    heuristics =
        register_heur_dissector_list_with_description(SRD_HEURISTIC_LIST, "SRD body", proto);
#else
    heuristics = register_heur_dissector_list(SRD_HEURISTIC_LIST, proto);
#endif
    prefs_register_bool_preference(
        preferences, "try_heuristic_first", "Try heuristic sub-dissectors first",
        "Offer a body to the heuristics before the dissector of its QP", &try_heuristic_first);
}

static srd_payload_info_t describe(const srd_packet_t *packet, const srd_analysis_t *analysis)
{
    srd_payload_info_t info = {
        .type = packet->type,
        .stream = SRD_NO_STREAM,
        .has_qps = srd_has(packet, SRD_F_DEST_QP),
        .dest_qp = (uint16_t)packet->value[SRD_F_DEST_QP],
        .src_qp = (uint16_t)packet->value[SRD_F_SRC_QP],
        .has_immediate = srd_has(packet, SRD_F_IMMEDIATE),
        .immediate = (uint32_t)packet->value[SRD_F_IMMEDIATE],
        .qkey = (uint32_t)packet->value[SRD_F_QKEY],
    };
    if (analysis == NULL) {
        return info;
    }
    info.stream = analysis->context->stream;
    info.seen_before = analysis->seen_before;
    if (analysis->has_read) {
        info.has_qps = true;
        info.dest_qp = analysis->request->src_qp;
        info.src_qp = analysis->request->dest_qp;
    }
    return info;
}

static bool try_qp(uint16_t qp, tvbuff_t *body, packet_info *pinfo, proto_tree *root,
                   srd_payload_info_t *info)
{
    dissector_handle_t handle = dissector_get_uint_handle(qp_table, qp);
    if (handle == NULL) {
        return false;
    }
    uint32_t outer_match = pinfo->match_uint;
    pinfo->match_uint = qp;
    int taken = call_dissector_only(handle, body, pinfo, root, info);
    pinfo->match_uint = outer_match;
    return taken != 0;
}

static bool try_table(tvbuff_t *body, packet_info *pinfo, proto_tree *root,
                      srd_payload_info_t *info)
{
    if (!info->has_qps) {
        return false;
    }
    return try_qp(info->dest_qp, body, pinfo, root, info) ||
           (info->src_qp != info->dest_qp && try_qp(info->src_qp, body, pinfo, root, info));
}

static void dispatch(tvbuff_t *body, packet_info *pinfo, proto_tree *root, srd_payload_info_t *info)
{
    heur_dtbl_entry_t *entry = NULL;
    if (!try_heuristic_first && try_table(body, pinfo, root, info)) {
        return;
    }
    if (dissector_try_heuristic(heuristics, body, pinfo, root, &entry, info)) {
        return;
    }
    if (try_heuristic_first && try_table(body, pinfo, root, info)) {
        return;
    }
    call_data_dissector(body, pinfo, root);
}

// One bad body must not hide the packets that follow it in a merged datagram.
static void dispatch_guarded(tvbuff_t *body, packet_info *pinfo, proto_tree *root,
                             srd_payload_info_t *info)
{
    const char *protocol = pinfo->current_proto;
    // clang-format off
    TRY {
        dispatch(body, pinfo, root, info);
    }
    CATCH_BOUNDS_AND_DISSECTOR_ERRORS {
        show_exception(body, pinfo, root, EXCEPT_CODE, GET_MESSAGE);
        pinfo->current_proto = protocol;
    }
    ENDTRY;
    // clang-format on
}

void srd_payload_dissect(tvbuff_t *tvb, packet_info *pinfo, proto_tree *root,
                         const srd_packet_t *packet, const srd_analysis_t *analysis)
{
    if (packet->cause != SRD_WELL_FORMED || !srd_has_payload(packet) || packet->body_size == 0 ||
        packet->captured <= packet->body_offset) {
        return;
    }
    srd_payload_info_t info = describe(packet, analysis);
    p_set_proto_data(pinfo->pool, pinfo, proto_srd, SRD_POOL_DEST_QP,
                     GUINT_TO_POINTER(info.dest_qp));
    tvbuff_t *body = tvb_new_subset_length(tvb, packet->body_offset, packet->body_size);
    dispatch_guarded(body, pinfo, root, &info);
}
