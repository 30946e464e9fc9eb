// SPDX-License-Identifier: GPL-2.0-or-later
#include "srd-tree-analysis.h"

#include <epan/expert.h>

#include "srd-rules.h"

#define MALFORMED_REQUIREMENT "SRD-PKT-1"

static int hf_cause;
static int hf_requirement;
static int hf_analysis;
static int hf_port;
static int hf_duplicate_of;
static int hf_retransmission_of;
static int hf_rto;
static int hf_reordered;
static int hf_acked_in;
static int hf_answered_in;
static int hf_lost;
static int hf_resent_in;
static int hf_bytes_in_flight;
static int hf_accepted_bytes;
static int hf_verdict;
static int hf_spurious_shown_in;
static int hf_after_reset;
static int hf_trigger;
static int hf_rtt;
static int hf_newly_acked;
static int hf_new_marks;
static int hf_shows_spurious;
static int hf_expired_in;
static int hf_lease_over_in;
static int hf_leases_ended;

static int ett_analysis = -1;

static expert_field ei_malformed = EI_INIT;
static expert_field ei_violation = EI_INIT;
static expert_field ei_duplicate = EI_INIT;
static expert_field ei_retransmission = EI_INIT;
static expert_field ei_spurious = EI_INIT;
static expert_field ei_rejection = EI_INIT;
static expert_field ei_expired = EI_INIT;
static expert_field ei_congestion = EI_INIT;
static expert_field ei_reset = EI_INIT;

// clang-format off
static hf_register_info fields[] = {
    {&hf_cause,
     {"Cause", "srd.malformed.cause", FT_UINT8, BASE_DEC, VALS(srd_cause_names), 0,
      "The first reason why the packet is malformed", HFILL}},
    {&hf_requirement,
     {"Requirement broken", "srd.requirement", FT_STRING, BASE_NONE, NULL, 0,
      "Its id in the specification", HFILL}},
    {&hf_analysis,
     {"Analysis", "srd.analysis", FT_NONE, BASE_NONE, NULL, 0, NULL, HFILL}},
    {&hf_port,
     {"Port of the path", "srd.analysis.port", FT_UINT16, BASE_DEC, NULL, 0,
      "The UDP source port of this transmission, or of this reply's trigger", HFILL}},
    {&hf_duplicate_of,
     {"Duplicate of", "srd.analysis.duplicate_of", FT_FRAMENUM, BASE_NONE, NULL, 0,
      "The first frame with this transmission, or with a reply to it", HFILL}},
    {&hf_retransmission_of,
     {"Retransmission of", "srd.analysis.retransmission_of", FT_FRAMENUM, BASE_NONE,
      FRAMENUM_TYPE(FT_FRAMENUM_RETRANS_PREV), 0, "The frame with the earliest attempt", HFILL}},
    {&hf_rto,
     {"Time since the previous attempt", "srd.analysis.rto", FT_RELATIVE_TIME, BASE_NONE, NULL, 0,
      NULL, HFILL}},
    {&hf_reordered,
     {"Reordered by", "srd.analysis.reordered", FT_UINT64, BASE_DEC, NULL, 0,
      "How far the PSN is below the highest before it. This is normal.", HFILL}},
    {&hf_acked_in,
     {"Acknowledged in", "srd.analysis.acked_in", FT_FRAMENUM, BASE_NONE,
      FRAMENUM_TYPE(FT_FRAMENUM_RESPONSE), 0,
      "The first frame with the verdict of this PSN, or with a GRANT for this OPEN", HFILL}},
    {&hf_answered_in,
     {"Answered in", "srd.analysis.answered_in", FT_FRAMENUM, BASE_NONE, NULL, 0,
      "As acked_in, but a lost transmission does not have it", HFILL}},
    {&hf_lost,
     {"Lost: it was sent again, and no reply shows that it arrived", "srd.analysis.lost", FT_NONE,
      BASE_NONE, NULL, 0, "Most likely it was dropped, but it may be late or its reply lost", HFILL}},
    {&hf_resent_in,
     {"Sent again in", "srd.analysis.resent_in", FT_FRAMENUM, BASE_NONE,
      FRAMENUM_TYPE(FT_FRAMENUM_RETRANS_NEXT), 0, "The frame with the next attempt", HFILL}},
    {&hf_bytes_in_flight,
     {"Bytes in flight", "srd.analysis.bytes_in_flight", FT_UINT64, BASE_DEC, NULL, 0,
      "The bytes of this context's unresolved PSNs, after this packet", HFILL}},
    {&hf_accepted_bytes,
     {"Bytes newly accepted", "srd.analysis.accepted_bytes", FT_UINT32, BASE_DEC, NULL, 0,
      "The bytes of the PSNs that are first accepted here. Their sum is the goodput.", HFILL}},
    {&hf_verdict,
     {"Verdict", "srd.analysis.verdict", FT_UINT8, BASE_DEC, VALS(srd_verdict_names), 0,
      "The first that this PSN got", HFILL}},
    {&hf_spurious_shown_in,
     {"Shown to be spurious in", "srd.analysis.spurious_shown_in", FT_FRAMENUM, BASE_NONE, NULL, 0,
      "A later reply that names an earlier attempt", HFILL}},
    {&hf_after_reset,
     {"Context was reset in", "srd.analysis.reset_in", FT_FRAMENUM, BASE_NONE, NULL, 0,
      "An earlier RESET, which the sender may not have had yet", HFILL}},
    {&hf_trigger,
     {"Trigger", "srd.analysis.trigger", FT_FRAMENUM, BASE_NONE,
      FRAMENUM_TYPE(FT_FRAMENUM_ACK), 0, "The transmission that this reply names", HFILL}},
    {&hf_rtt,
     {"Round-trip time", "srd.analysis.rtt", FT_RELATIVE_TIME, BASE_NONE, NULL, 0,
      "The time since the trigger, less the hold time", HFILL}},
    {&hf_newly_acked,
     {"PSNs newly acknowledged", "srd.analysis.newly_acked", FT_UINT32, BASE_DEC, NULL, 0,
      "Those that get their first verdict here: the trigger, and captured PSNs in ranges", HFILL}},
    {&hf_new_marks,
     {"New ECN marks", "srd.analysis.new_marks", FT_UINT32, BASE_DEC, NULL, 0,
      "By how much the CE count exceeds that of earlier ACKs", HFILL}},
    {&hf_shows_spurious,
     {"Shows to be spurious", "srd.analysis.shows_spurious", FT_FRAMENUM, BASE_NONE, NULL, 0,
      "A retransmission of the trigger, which arrived after all", HFILL}},
    {&hf_expired_in,
     {"Refused as expired in", "srd.analysis.expired_in", FT_FRAMENUM, BASE_NONE, NULL, 0,
      "The first reply which says that a copy of this transmission came too late", HFILL}},
    {&hf_lease_over_in,
     {"Lease shown to be over in", "srd.analysis.lease_over_in", FT_FRAMENUM, BASE_NONE, NULL, 0,
      "A frame whose clock has reached expires, so that no copy can be placed any more", HFILL}},
    {&hf_leases_ended,
     {"Leases newly over", "srd.analysis.leases_ended", FT_UINT32, BASE_DEC, NULL, 0,
      "The captured transmissions whose leases this clock is the first to show over", HFILL}},
};

static ei_register_info experts[] = {
    {&ei_malformed,
     {"srd.malformed", PI_MALFORMED, PI_ERROR, "Malformed packet", EXPFILL}},
    {&ei_violation,
     {"srd.violation", PI_PROTOCOL, PI_WARN, "A requirement is broken", EXPFILL}},
    {&ei_duplicate,
     {"srd.analysis.duplicate", PI_SEQUENCE, PI_CHAT,
      "Duplicate, made by the capture or the network", EXPFILL}},
    {&ei_retransmission,
     {"srd.analysis.retransmission", PI_SEQUENCE, PI_NOTE, "Retransmission", EXPFILL}},
    {&ei_spurious,
     {"srd.analysis.spurious_retransmission", PI_SEQUENCE, PI_NOTE,
      "Spurious retransmission: the packet had arrived, and its reply was late or lost", EXPFILL}},
    {&ei_rejection,
     {"srd.analysis.rejection", PI_RESPONSE_CODE, PI_NOTE, "Rejection", EXPFILL}},
    {&ei_expired,
     {"srd.analysis.expired", PI_SEQUENCE, PI_NOTE,
      "Expired: this copy of a WRITE came after its lease (see SRD-STL-13)", EXPFILL}},
    {&ei_congestion,
     {"srd.analysis.congestion", PI_SEQUENCE, PI_NOTE,
      "Congestion: the reply tells of ECN marks (see SRD-ECN-3)", EXPFILL}},
    {&ei_reset,
     {"srd.analysis.reset", PI_SEQUENCE, PI_WARN,
      "Reset: the receiver has no such context (see SRD-CTX-14)", EXPFILL}},
};
// clang-format on

void srd_tree_analysis_register(int proto)
{
    static int *subtrees[] = {&ett_analysis};
    proto_register_field_array(proto, fields, G_N_ELEMENTS(fields));
    proto_register_subtree_array(subtrees, G_N_ELEMENTS(subtrees));
    expert_register_field_array(expert_register_protocol(proto), experts, G_N_ELEMENTS(experts));
}

static proto_item *generated(proto_item *item)
{
    proto_item_set_generated(item);
    return item;
}

static void add_link(tvbuff_t *tvb, proto_tree *tree, int hf, uint32_t frame)
{
    if (frame != 0) {
        generated(proto_tree_add_uint(tree, hf, tvb, 0, 0, frame));
    }
}

static proto_item *add_requirement(tvbuff_t *tvb, proto_tree *tree, const char *id)
{
    return generated(proto_tree_add_string(tree, hf_requirement, tvb, 0, 0, id));
}

// Only a good CRC shows that the fault is the sending device's.
static void add_malformed(tvbuff_t *tvb, packet_info *pinfo, proto_tree *tree,
                          const srd_packet_t *packet)
{
    proto_item *item = generated(proto_tree_add_uint(tree, hf_cause, tvb, 0, 0, packet->cause));
    if (packet->crc_checked && packet->cause != SRD_CAUSE_CRC) {
        expert_add_info_format(pinfo, item, &ei_malformed, MALFORMED_REQUIREMENT ": %s",
                               packet->fault);
        add_requirement(tvb, tree, MALFORMED_REQUIREMENT);
    } else {
        expert_add_info_format(pinfo, item, &ei_malformed,
                               "Damaged on its way, or else " MALFORMED_REQUIREMENT ": %s",
                               packet->fault);
    }
}

static void add_violations(tvbuff_t *tvb, packet_info *pinfo, proto_tree *tree, uint32_t violations)
{
    for (int rule = 0; rule < SRD_RULE_COUNT; rule++) {
        if ((violations >> rule & 1) != 0) {
            const srd_rule_text_t *text = &srd_rule_texts[rule];
            expert_add_info_format(pinfo, add_requirement(tvb, tree, text->requirement),
                                   &ei_violation, "%s: %s", text->requirement, text->violation);
        }
    }
}

static void add_request(tvbuff_t *tvb, packet_info *pinfo, proto_tree *tree,
                        const srd_analysis_t *analysis)
{
    if (analysis->retransmission) {
        proto_tree_add_expert(tree, pinfo, &ei_retransmission, tvb, 0, 0);
    }
    if (analysis->spurious) {
        proto_tree_add_expert(tree, pinfo, &ei_spurious, tvb, 0, 0);
    }
    add_link(tvb, tree, hf_retransmission_of, analysis->retransmission_of);
    if (analysis->previous != NULL) {
        nstime_t wait;
        nstime_delta(&wait, &analysis->transmission->time, &analysis->previous->time);
        generated(proto_tree_add_time(tree, hf_rto, tvb, 0, 0, &wait));
    }
    if (analysis->reorder_distance != 0) {
        generated(proto_tree_add_uint64(tree, hf_reordered, tvb, 0, 0, analysis->reorder_distance));
    }
    add_link(tvb, tree, hf_after_reset, analysis->reset_frame);
}

// What later frames show. It is no expert info, which must not depend on the number of passes.
static void add_outcome(tvbuff_t *tvb, proto_tree *tree, const srd_packet_t *packet,
                        const srd_analysis_t *analysis)
{
    const srd_request_t *request = analysis->request;
    uint32_t answer = request->answer_frame;
    if (srd_is_lost(packet, analysis)) {
        generated(proto_tree_add_item(tree, hf_lost, tvb, 0, 0, ENC_NA));
    }
    add_link(tvb, tree, hf_resent_in, analysis->transmission->resent_in);
    if (answer != 0 && analysis->transmission->lost) {
        generated(proto_tree_add_uint_format(tree, hf_acked_in, tvb, 0, 0, answer,
                                             "A later attempt was acknowledged in: %u", answer));
    } else if (answer != 0) {
        add_link(tvb, tree, hf_acked_in, answer);
        proto_item_set_hidden(proto_tree_add_uint(tree, hf_answered_in, tvb, 0, 0, answer));
    }
    if (request->answer_frame != 0 && srd_is_data(packet)) {
        generated(proto_tree_add_uint(tree, hf_verdict, tvb, 0, 0, request->verdict));
    }
    add_link(tvb, tree, hf_spurious_shown_in, analysis->transmission->spurious_shown_in);
    add_link(tvb, tree, hf_expired_in, analysis->transmission->expired_in);
    add_link(tvb, tree, hf_lease_over_in, analysis->transmission->lease_over_in);
}

static void add_reply(tvbuff_t *tvb, packet_info *pinfo, proto_tree *tree,
                      const srd_packet_t *packet, const srd_analysis_t *analysis)
{
    if (analysis->rejection != 0) {
        proto_tree_add_expert_format(
            tree, pinfo, &ei_rejection, tvb, 0, 0, "Rejection: %s (see SRD-RCV-5)",
            val_to_str_const(analysis->rejection, srd_verdict_names, "unknown"));
    }
    if (srd_is_expired(packet)) {
        proto_tree_add_expert(tree, pinfo, &ei_expired, tvb, 0, 0);
    }
    add_link(tvb, tree, hf_trigger, analysis->trigger_frame);
    if (analysis->has_rtt) {
        generated(proto_tree_add_time(tree, hf_rtt, tvb, 0, 0, &analysis->rtt));
    }
    if (packet->type != SRD_GRANT) {
        generated(proto_tree_add_uint(tree, hf_newly_acked, tvb, 0, 0, analysis->newly_answered));
        generated(
            proto_tree_add_uint(tree, hf_accepted_bytes, tvb, 0, 0, analysis->accepted_bytes));
    }
    if (srd_has(packet, SRD_F_CE_COUNT)) {
        generated(proto_tree_add_uint(tree, hf_new_marks, tvb, 0, 0, analysis->new_marks));
    }
    if ((packet->flags & SRD_FLAG_MARKED) != 0 || analysis->new_marks > 0) {
        proto_tree_add_expert(tree, pinfo, &ei_congestion, tvb, 0, 0);
    }
    add_link(tvb, tree, hf_shows_spurious, analysis->spurious_frame);
}

static void add_sequence(tvbuff_t *tvb, packet_info *pinfo, proto_tree *tree,
                         const srd_packet_t *packet, const srd_analysis_t *analysis)
{
    if (analysis->duplicate_of != 0) {
        proto_tree_add_expert(tree, pinfo, &ei_duplicate, tvb, 0, 0);
        add_link(tvb, tree, hf_duplicate_of, analysis->duplicate_of);
    }
    if (srd_is_request(packet)) {
        add_request(tvb, pinfo, tree, analysis);
        add_outcome(tvb, tree, packet, analysis);
    } else {
        add_reply(tvb, pinfo, tree, packet, analysis);
    }
    if (!srd_has(packet, SRD_F_NONCE)) {
        generated(
            proto_tree_add_uint64(tree, hf_bytes_in_flight, tvb, 0, 0, analysis->bytes_in_flight));
    }
    if (analysis->has_port) {
        generated(proto_tree_add_uint(tree, hf_port, tvb, 0, 0, analysis->port));
    }
}

void srd_tree_analysis_add(tvbuff_t *tvb, packet_info *pinfo, proto_tree *tree,
                           const srd_packet_t *packet, const srd_analysis_t *analysis)
{
    if (packet->cause != SRD_WELL_FORMED) {
        add_malformed(tvb, pinfo, tree, packet);
    }
    add_violations(tvb, pinfo, tree, srd_violations(packet, analysis));
    if (analysis == NULL ||
        (analysis->request == NULL && packet->type != SRD_RESET && analysis->leases_ended == 0)) {
        return;
    }
    proto_item *item = generated(proto_tree_add_item(tree, hf_analysis, tvb, 0, 0, ENC_NA));
    proto_tree *subtree = proto_item_add_subtree(item, ett_analysis);
    if (packet->type == SRD_RESET) {
        proto_tree_add_expert(subtree, pinfo, &ei_reset, tvb, 0, 0);
    }
    if (analysis->leases_ended > 0) {
        generated(proto_tree_add_uint(subtree, hf_leases_ended, tvb, 0, 0, analysis->leases_ended));
    }
    if (analysis->request != NULL) {
        add_sequence(tvb, pinfo, subtree, packet, analysis);
    }
}
