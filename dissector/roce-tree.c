// SPDX-License-Identifier: GPL-2.0-or-later
#include "roce-tree.h"

#include <epan/expert.h>

#define NS_IN_SECOND INT64_C(1000000000)

static int proto_roce;

static int hf_connection;
static int hf_relative_psn;
static int hf_icrc;
static int hf_icrc_status;
static int hf_analysis;
static int hf_cause;
static int hf_retransmission_of;
static int hf_duplicate_of;
static int hf_rto;
static int hf_after_nak;
static int hf_missing;
static int hf_acked_in;
static int hf_acknowledges;
static int hf_response_in;
static int hf_response_to;
static int hf_repeated_response_of;
static int hf_rtt;
static int hf_nak;
static int hf_nak_of;

static int ett_roce = -1;
static int ett_analysis = -1;

static expert_field ei_bad_icrc = EI_INIT;
static expert_field ei_retransmission = EI_INIT;
static expert_field ei_spurious = EI_INIT;
static expert_field ei_duplicate = EI_INIT;
static expert_field ei_gap = EI_INIT;
static expert_field ei_out_of_order = EI_INIT;
static expert_field ei_repeated_response = EI_INIT;
static expert_field ei_sequence_nak = EI_INIT;
static expert_field ei_rnr_nak = EI_INIT;
static expert_field ei_fatal_nak = EI_INIT;
static expert_field ei_cnp = EI_INIT;
static expert_field ei_uncertain = EI_INIT;
static expert_field ei_unmatched = EI_INIT;

static const value_string cause_names[] = {
    {ROCE_CAUSE_SEQUENCE_NAK, "sequence NAK"},
    {ROCE_CAUSE_RNR_NAK, "RNR NAK"},
    {ROCE_CAUSE_IMPLIED_NAK, "implied NAK"},
    {ROCE_CAUSE_TIMEOUT, "timeout"},
    {0, NULL},
};

static const value_string nak_names[] = {
    {ROCE_NAK_RNR, "RNR"},
    {ROCE_NAK_SEQUENCE, "sequence"},
    {ROCE_NAK_INVALID_REQUEST, "invalid request"},
    {ROCE_NAK_REMOTE_ACCESS, "remote access"},
    {ROCE_NAK_REMOTE_OPERATION, "remote operation"},
    {ROCE_NAK_OTHER, "other"},
    {0, NULL},
};

// clang-format off
static hf_register_info fields[] = {
    {&hf_connection,
     {"Connection", "roce.connection", FT_UINT32, BASE_DEC, NULL, 0,
      "The requests from one QP to another, with their responses", HFILL}},
    {&hf_relative_psn,
     {"Relative PSN", "roce.psn.relative", FT_INT32, BASE_DEC, NULL, 0,
      "Counted from the connection's first request in the capture", HFILL}},
    {&hf_icrc,
     {"ICRC", "roce.icrc", FT_UINT32, BASE_HEX, NULL, 0,
      "The invariant CRC, which is sent with its least significant byte first", HFILL}},
    {&hf_icrc_status,
     {"ICRC status", "roce.icrc.status", FT_UINT8, BASE_NONE, VALS(proto_checksum_vals), 0, NULL,
      HFILL}},
    {&hf_analysis,
     {"Analysis", "roce.analysis", FT_NONE, BASE_NONE, NULL, 0, NULL, HFILL}},
    {&hf_cause,
     {"Cause", "roce.analysis.cause", FT_UINT8, BASE_DEC, VALS(cause_names), 0,
      "What made the requester go back", HFILL}},
    {&hf_retransmission_of,
     {"Retransmission of", "roce.analysis.retransmission_of", FT_FRAMENUM, BASE_NONE,
      FRAMENUM_TYPE(FT_FRAMENUM_RETRANS_PREV), 0, "The first frame with this request", HFILL}},
    {&hf_duplicate_of,
     {"Duplicate of", "roce.analysis.duplicate_of", FT_FRAMENUM, BASE_NONE, NULL, 0,
      "The first frame with this request", HFILL}},
    {&hf_rto,
     {"Time since the previous transmission", "roce.analysis.rto", FT_RELATIVE_TIME, BASE_NONE,
      NULL, 0, NULL, HFILL}},
    {&hf_after_nak,
     {"Follows the NAK in", "roce.analysis.after_nak", FT_FRAMENUM, BASE_NONE, NULL, 0,
      "The NAK that made the requester go back, or the response that implied one", HFILL}},
    {&hf_missing,
     {"PSNs missing before this one", "roce.analysis.missing", FT_UINT32, BASE_DEC, NULL, 0, NULL,
      HFILL}},
    {&hf_acked_in,
     {"Acknowledged in", "roce.analysis.acked_in", FT_FRAMENUM, BASE_NONE,
      FRAMENUM_TYPE(FT_FRAMENUM_RESPONSE), 0, "The first response that covers this PSN", HFILL}},
    {&hf_acknowledges,
     {"Acknowledges", "roce.analysis.acknowledges", FT_FRAMENUM, BASE_NONE,
      FRAMENUM_TYPE(FT_FRAMENUM_ACK), 0, "The latest transmission of this PSN", HFILL}},
    {&hf_response_in,
     {"Response in", "roce.analysis.response_in", FT_FRAMENUM, BASE_NONE,
      FRAMENUM_TYPE(FT_FRAMENUM_RESPONSE), 0, "The first response to this READ or atomic", HFILL}},
    {&hf_response_to,
     {"Response to", "roce.analysis.response_to", FT_FRAMENUM, BASE_NONE,
      FRAMENUM_TYPE(FT_FRAMENUM_REQUEST), 0, "The first frame with the READ or atomic", HFILL}},
    {&hf_repeated_response_of,
     {"Repeats the response in", "roce.analysis.repeated_response_of", FT_FRAMENUM, BASE_NONE,
      NULL, 0, NULL, HFILL}},
    {&hf_rtt,
     {"Round-trip time", "roce.analysis.rtt", FT_RELATIVE_TIME, BASE_NONE, NULL, 0,
      "The time since the request with this PSN, if that was sent only once", HFILL}},
    {&hf_nak,
     {"Kind of NAK", "roce.analysis.nak", FT_UINT8, BASE_DEC, VALS(nak_names), 0, NULL, HFILL}},
    {&hf_nak_of,
     {"NAK of", "roce.analysis.nak_of", FT_FRAMENUM, BASE_NONE, NULL, 0,
      "The latest transmission of the PSN that the NAK names", HFILL}},
};

static ei_register_info experts[] = {
    {&ei_bad_icrc,
     {"roce.icrc.bad", PI_CHECKSUM, PI_ERROR, "Bad ICRC", EXPFILL}},
    {&ei_retransmission,
     {"roce.analysis.retransmission", PI_SEQUENCE, PI_NOTE, "Retransmission", EXPFILL}},
    {&ei_spurious,
     {"roce.analysis.spurious_retransmission", PI_SEQUENCE, PI_NOTE,
      "Spurious retransmission: an earlier frame acknowledges this PSN", EXPFILL}},
    {&ei_duplicate,
     {"roce.analysis.duplicate", PI_SEQUENCE, PI_CHAT,
      "Duplicate, made by the capture or the network", EXPFILL}},
    {&ei_gap,
     {"roce.analysis.gap", PI_SEQUENCE, PI_WARN,
      "Gap: the packets before this one are lost, late or not captured", EXPFILL}},
    {&ei_out_of_order,
     {"roce.analysis.out_of_order", PI_SEQUENCE, PI_WARN,
      "Out of order: it was overtaken, or lost before the capture point and sent again", EXPFILL}},
    {&ei_repeated_response,
     {"roce.analysis.repeated_response", PI_SEQUENCE, PI_CHAT, "Repeated response", EXPFILL}},
    {&ei_sequence_nak,
     {"roce.analysis.sequence_nak", PI_SEQUENCE, PI_WARN,
      "Sequence NAK: the responder lacks this PSN (see ROCE-RSP-1)", EXPFILL}},
    {&ei_rnr_nak,
     {"roce.analysis.rnr_nak", PI_RESPONSE_CODE, PI_WARN,
      "RNR NAK: the responder has no receive buffer (see ROCE-RSP-8)", EXPFILL}},
    {&ei_fatal_nak,
     {"roce.analysis.fatal_nak", PI_RESPONSE_CODE, PI_ERROR,
      "Fatal NAK: the QP goes into the error state (see ROCE-REQ-15)", EXPFILL}},
    {&ei_cnp,
     {"roce.analysis.cnp", PI_SEQUENCE, PI_NOTE,
      "Congestion notification (see ROCE-RSP-13)", EXPFILL}},
    {&ei_uncertain,
     {"roce.analysis.uncertain", PI_ASSUMPTION, PI_CHAT,
      "Uncertain: another connection between these devices has the same PSNs", EXPFILL}},
    {&ei_unmatched,
     {"roce.analysis.unmatched", PI_SEQUENCE, PI_CHAT,
      "No earlier frame has a request that this could answer", EXPFILL}},
};
// clang-format on

// Where one packet's items go.
typedef struct {
    tvbuff_t *tvb;
    packet_info *pinfo;
    proto_tree *tree;
} page_t;

void roce_tree_register(int proto)
{
    static int *subtrees[] = {&ett_roce, &ett_analysis};
    proto_roce = proto;
    proto_register_field_array(proto, fields, G_N_ELEMENTS(fields));
    proto_register_subtree_array(subtrees, G_N_ELEMENTS(subtrees));
    expert_register_field_array(expert_register_protocol(proto), experts, G_N_ELEMENTS(experts));
}

static void add_unless_zero(const page_t *page, int hf, uint32_t value)
{
    if (value != 0) {
        proto_item_set_generated(proto_tree_add_uint(page->tree, hf, page->tvb, 0, 0, value));
    }
}

static void add_time(const page_t *page, int hf, int64_t ns)
{
    nstime_t time = {ns / NS_IN_SECOND, (int)(ns % NS_IN_SECOND)};
    if (ns >= 0) {
        proto_item_set_generated(proto_tree_add_time(page->tree, hf, page->tvb, 0, 0, &time));
    }
}

// Adds the expert info, and the label to the Info column if there is one.
static void flag(const page_t *page, expert_field *expert, const char *label)
{
    proto_tree_add_expert(page->tree, page->pinfo, expert, page->tvb, 0, 0);
    if (label != NULL) {
        col_prepend_fence_fstr(page->pinfo->cinfo, COL_INFO, "[%s] ", label);
    }
}

static void add_retransmission(const page_t *page, const roce_analysis_t *analysis)
{
    const char *cause = val_to_str_const(analysis->cause, cause_names, "");
    proto_tree_add_expert_format(page->tree, page->pinfo, &ei_retransmission, page->tvb, 0, 0,
                                 "Retransmission (%s)", cause);
    col_prepend_fence_fstr(page->pinfo->cinfo, COL_INFO, "[Retransmission: %s] ", cause);
    if (analysis->is_spurious) {
        flag(page, &ei_spurious, NULL);
    }
    add_unless_zero(page, hf_cause, analysis->cause);
    add_unless_zero(page, hf_retransmission_of, analysis->original);
    add_time(page, hf_rto, analysis->delay_ns);
}

static void add_request(const page_t *page, const roce_analysis_t *analysis)
{
    if (analysis->cause != ROCE_CAUSE_NONE) {
        add_retransmission(page, analysis);
    } else if (analysis->original != 0) {
        flag(page, &ei_duplicate, "Duplicate");
        add_unless_zero(page, hf_duplicate_of, analysis->original);
    } else if (analysis->is_out_of_order) {
        flag(page, &ei_out_of_order, "Out of order");
    }
    add_unless_zero(page, hf_after_nak, analysis->nak_frame);
    // These come from later frames. Expert info must not, as it would depend on the pass.
    if (analysis->kind == ROCE_KIND_DATA) {
        add_unless_zero(page, hf_acked_in,
                        roce_covered_in(analysis->connection, analysis->position));
    } else {
        add_unless_zero(page, hf_response_in, analysis->request->response_in);
    }
}

static void add_nak(const page_t *page, const roce_analysis_t *analysis)
{
    if (analysis->nak == ROCE_NAK_RNR) {
        flag(page, &ei_rnr_nak, NULL);
    } else {
        flag(page, analysis->nak == ROCE_NAK_SEQUENCE ? &ei_sequence_nak : &ei_fatal_nak, NULL);
    }
    col_prepend_fence_fstr(page->pinfo->cinfo, COL_INFO, "[NAK: %s] ",
                           val_to_str_const(analysis->nak, nak_names, ""));
    add_unless_zero(page, hf_nak, analysis->nak);
    add_unless_zero(page, hf_nak_of, analysis->named);
}

static void add_response(const page_t *page, const roce_analysis_t *analysis)
{
    if (analysis->nak != ROCE_NAK_NONE) {
        add_nak(page, analysis);
    } else {
        add_unless_zero(page, analysis->kind == ROCE_KIND_ACK ? hf_acknowledges : hf_response_to,
                        analysis->named);
    }
    add_time(page, hf_rtt, analysis->delay_ns);
    if (analysis->original != 0) {
        flag(page, &ei_repeated_response, "Repeated");
        add_unless_zero(page, hf_repeated_response_of, analysis->original);
    }
    if (analysis->connection == NULL) {
        flag(page, &ei_unmatched, NULL);
    }
}

static void add_analysis(page_t page, const roce_analysis_t *analysis)
{
    proto_item *item = proto_tree_add_item(page.tree, hf_analysis, page.tvb, 0, 0, ENC_NA);
    proto_item_set_generated(item);
    page.tree = proto_item_add_subtree(item, ett_analysis);
    if (analysis->missing != 0) {
        flag(&page, &ei_gap, "Gap");
        add_unless_zero(&page, hf_missing, analysis->missing);
    }
    if (analysis->is_uncertain) {
        flag(&page, &ei_uncertain, NULL);
    }
    if (analysis->kind == ROCE_KIND_CNP) {
        flag(&page, &ei_cnp, "CNP");
    } else {
        (roce_kind_is_request(analysis->kind) ? add_request : add_response)(&page, analysis);
    }
}

static void add_connection(const page_t *page, const roce_place_t *place,
                           const roce_analysis_t *analysis)
{
    const int psn_at = 9;
    proto_item_set_generated(proto_tree_add_uint(page->tree, hf_connection, page->tvb, 0, 0,
                                                 analysis->connection->number));
    if (analysis->kind == ROCE_KIND_CNP) {
        return;
    }
    proto_item_set_generated(proto_tree_add_int(page->tree, hf_relative_psn, page->tvb,
                                                place->bth + psn_at, 3, analysis->position));
    // Wireshark's own text ends with a space, but that of a protocol above it does not.
    const char *info = col_get_text(page->pinfo->cinfo, COL_INFO);
    col_append_fstr(page->pinfo->cinfo, COL_INFO, "%sPSN=%+d",
                    info != NULL && g_str_has_suffix(info, " ") ? "" : " ", analysis->position);
}

static void add_icrc(const page_t *page, const roce_place_t *place, roce_icrc_t icrc)
{
    int offset = place->bth + place->size - ROCE_ICRC_SIZE;
    if (!tvb_bytes_exist(page->tvb, offset, ROCE_ICRC_SIZE)) {
        return;
    }
    proto_tree_add_checksum(page->tree, page->tvb, (unsigned)offset, hf_icrc, hf_icrc_status,
                            &ei_bad_icrc, page->pinfo, icrc.right, ENC_LITTLE_ENDIAN,
                            icrc.is_checked ? PROTO_CHECKSUM_VERIFY : PROTO_CHECKSUM_NO_FLAGS);
    if (icrc.is_wrong) {
        col_prepend_fence_fstr(page->pinfo->cinfo, COL_INFO, "[Bad ICRC] ");
    }
}

void roce_tree_add(tvbuff_t *tvb, packet_info *pinfo, proto_tree *root, const roce_place_t *place,
                   roce_icrc_t icrc, const roce_analysis_t *analysis)
{
    proto_item *item = proto_tree_add_item(root, proto_roce, tvb, 0, 0, ENC_NA);
    const page_t page = {tvb, pinfo, proto_item_add_subtree(item, ett_roce)};
    if (analysis != NULL && analysis->connection != NULL) {
        add_connection(&page, place, analysis);
    }
    add_icrc(&page, place, icrc);
    if (analysis != NULL && analysis->kind != ROCE_KIND_OTHER && analysis->kind <= ROCE_KIND_CNP) {
        add_analysis(page, analysis);
    }
}
