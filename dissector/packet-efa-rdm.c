// SPDX-License-Identifier: GPL-2.0-or-later
// A dissector for version 4 of the RDM protocol of libfabric's EFA provider, in SRD's SENDs.
// https://github.com/ofiwg/libfabric/blob/main/prov/efa/docs/efa_rdm_protocol_v4.md
// Where that document and libfabric's structs differ, this follows the structs.
//
// This file registers the protocol, recognises packets and fills the columns.
//
// Limits:
// - Each packet is decoded alone: segments are not put together, nor replies linked to requests.
// - A message to a peer's user receive QP has no header, so there is nothing to recognise.
#include "packet-efa-rdm.h"

#include <epan/packet.h>

#include "efa-rdm-tree.h"
#include "packet-srd.h"
#include "srd-compat.h"

static int proto_efa_rdm;
static dissector_handle_t efa_rdm_handle;

// Appends to SRD's own summary, which already marks retransmissions.
static void append_info(column_info *columns, const efa_rdm_packet_t *packet)
{
    static const struct {
        const char *label;
        efa_rdm_field_t field;
    } numbers[] = {
        {"MsgID", EFA_F_MSG_ID},        {"SendID", EFA_F_SEND_ID},
        {"RecvID", EFA_F_RECV_ID},      {"OpID", EFA_F_OP_ID},
        {"Error", EFA_F_PROV_ERRNO},    {"MsgLen", EFA_F_MSG_LENGTH},
        {"RecvLen", EFA_F_RECV_LENGTH}, {"RecvLen", EFA_F_RTR_RECV_LENGTH},
        {"Offset", EFA_F_SEG_OFFSET},
    };
    col_append_sep_str(columns, COL_INFO, ": ",
                       packet->type != NULL ? packet->type->name : "Unknown");
    if (packet->has[EFA_F_TAG]) {
        col_append_fstr(columns, COL_INFO, " Tag=0x%" PRIx64, packet->value[EFA_F_TAG]);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        if (packet->has[numbers[i].field]) {
            col_append_fstr(columns, COL_INFO, " %s=%" PRIu64, numbers[i].label,
                            packet->value[numbers[i].field]);
        }
    }
    if (packet->has_data) {
        col_append_fstr(columns, COL_INFO, " Data=%d", packet->data_size);
    }
    if (packet->type != NULL && !efa_rdm_is_well_formed(packet)) {
        col_append_str(columns, COL_INFO, " [Malformed]");
    }
}

static void show(tvbuff_t *tvb, packet_info *pinfo, proto_tree *root,
                 const efa_rdm_packet_t *packet)
{
    col_set_str(pinfo->cinfo, COL_PROTOCOL, "EFA RDM");
    append_info(pinfo->cinfo, packet);
    efa_rdm_tree_add(tvb, pinfo, root, packet);
    if ((unsigned)packet->header_size < tvb_captured_length(tvb)) {
        call_data_dissector(tvb_new_subset_remaining(tvb, packet->header_size), pinfo, root);
    }
}

// The same QPs carry RDMA, whose bodies are the application's memory.
static bool may_be_rdm(const srd_payload_info_t *info)
{
    return info == NULL || info->type == SRD_SEND;
}

static int dissect_efa_rdm(tvbuff_t *tvb, packet_info *pinfo, proto_tree *root, void *data)
{
    if (!may_be_rdm(data)) {
        return 0;
    }
    efa_rdm_packet_t packet;
    efa_rdm_parse(tvb, &packet);
    show(tvb, pinfo, root, &packet);
    return (int)tvb_captured_length(tvb);
}

// The type, version and flags alone let through fewer than one random body in a million.
static srd_ws_bool dissect_efa_rdm_heuristic(tvbuff_t *tvb, packet_info *pinfo, proto_tree *root,
                                             void *data)
{
    if (!may_be_rdm(data)) {
        return false;
    }
    efa_rdm_packet_t packet;
    efa_rdm_parse(tvb, &packet);
    if (!efa_rdm_is_well_formed(&packet)) {
        return false;
    }
    show(tvb, pinfo, root, &packet);
    return true;
}

void proto_register_efa_rdm(void)
{
    proto_efa_rdm = proto_register_protocol("Libfabric EFA RDM Protocol", "EFA RDM", "efa_rdm");
    efa_rdm_handle = register_dissector("efa_rdm", dissect_efa_rdm, proto_efa_rdm);
    efa_rdm_tree_register(proto_efa_rdm);
}

void proto_reg_handoff_efa_rdm(void)
{
    dissector_add_for_decode_as(SRD_QP_TABLE, efa_rdm_handle);
    heur_dissector_add(SRD_HEURISTIC_LIST, dissect_efa_rdm_heuristic, "EFA RDM over SRD",
                       "efa_rdm_srd", proto_efa_rdm, HEURISTIC_ENABLE);
}
