// SPDX-License-Identifier: GPL-2.0-or-later
#include "srd-rules.h"

#include <string.h>

#include <wsutil/crc32.h>

const srd_rule_text_t srd_rule_texts[SRD_RULE_COUNT] = {
    [SRD_RULE_RESERVED] = {"SRD-PKT-2", "a reserved field, flag or capability bit is not zero"},
    [SRD_RULE_LONG_HEADER] = {"SRD-PKT-2", "hlen is above that of the type"},
    [SRD_RULE_UNKNOWN_VERDICT] = {"SRD-PKT-2", "a verdict is unknown"},
    [SRD_RULE_OTHER_TERMS] = {"SRD-CTX-10", "another GRANT of this token has other terms"},
    [SRD_RULE_TOO_LONG] = {"SRD-PKT-4", "the packet or its RESPONSE is longer than max_packet"},
    [SRD_RULE_NOT_OFFERED] = {"SRD-EXT-6", "the GRANT did not offer this operation"},
    [SRD_RULE_BELOW_FIRST_PSN] = {"SRD-SEQ-1", "the PSN is below that of the GRANT"},
    [SRD_RULE_BEYOND_WINDOW] = {"SRD-SEQ-5", "the PSN is not below floor + window"},
    [SRD_RULE_CHANGED_PACKET] = {"SRD-SEQ-2", "another transmission of this PSN differs"},
    [SRD_RULE_SAME_PORT] = {"SRD-PATH-4", "the previous transmission left from the same port"},
    [SRD_RULE_CHANGED_VERDICT] = {"SRD-ACK-2", "another ACK gives a PSN another verdict"},
    [SRD_RULE_HIDDEN_REJECTION] = {"SRD-ACK-3", "a PSN that another ACK rejects is accepted here"},
    [SRD_RULE_ACK_OF_READ] = {"SRD-ACK-4", "the ACK gives a verdict for the PSN of a READ"},
    [SRD_RULE_CHANGED_ASKING] = {"SRD-EXT-7", "another OPEN of this nonce has other extensions"},
    [SRD_RULE_NOT_ASKED] = {"SRD-EXT-8", "the OPEN did not ask for an extension that is granted"},
    [SRD_RULE_NOT_NEGOTIATED] = {"SRD-PKT-2", "it has flags of ECN echo, which was not granted"},
    [SRD_RULE_NOT_COUNTED] = {"SRD-ECN-4", "the context has ECN echo, and the ACK has no ce_count"},
    [SRD_RULE_STATELESS_TERMS] =
        {"SRD-STL-1", "a stateless GRANT needs hlen 64, READ and WRITE, and no ECN echo"},
    [SRD_RULE_SHORT_OPEN] = {"SRD-STL-1", "the OPEN was too short for stateless RDMA"},
    [SRD_RULE_IMPOSSIBLE_REPLY] = {"SRD-STL-6", "the request cannot have this verdict or body"},
    [SRD_RULE_NOT_A_REQUEST] = {"SRD-STL-10", "a stateless context has only requests"},
    [SRD_RULE_STRAY_REQUEST] = {"SRD-STL-10", "it is a request, and the context is not stateless"},
    [SRD_RULE_STRAY_REPLY] = {"SRD-EXT-9", "the context is not stateless"},
};

static uint32_t broken_if(bool condition, srd_rule_t rule)
{
    return condition ? 1U << rule : 0;
}

// To version 1.
static bool is_unknown(uint64_t verdict)
{
    return verdict == SRD_EXPIRED || try_val_to_str((uint32_t)verdict, srd_verdict_names) == NULL;
}

uint16_t srd_usable_extensions(const srd_packet_t *packet, const srd_context_t *context,
                               const srd_request_t *request)
{
    if (packet->type == SRD_OPEN) {
        return UINT16_MAX;
    }
    if (packet->type == SRD_GRANT) {
        return SRD_KNOWN_EXTENSIONS | (request != NULL ? request->ever_asked : 0);
    }
    if (packet->type == SRD_RESET) {
        return 0;
    }
    return context->has_terms ? context->extensions : SRD_KNOWN_EXTENSIONS;
}

static bool has_unknown(uint16_t extensions)
{
    return (extensions & ~SRD_KNOWN_EXTENSIONS) != 0;
}

static bool has_stateless_terms(const srd_packet_t *grant)
{
    uint16_t granted = srd_extensions(grant);
    uint64_t both = SRD_CAN_READ | SRD_CAN_WRITE;
    return srd_is_stateless_handshake(grant) && (granted & SRD_ECN_ECHO) == 0 &&
           (grant->body_offset == grant->known_hlen || has_unknown(granted)) &&
           (grant->value[SRD_F_CAPABILITIES] & both) == both;
}

// An extension's parameters can only be extra header bytes.
static uint32_t check_handshake_format(const srd_packet_t *packet, uint16_t usable)
{
    uint16_t named = srd_extensions(packet);
    uint16_t offered = (uint16_t)packet->value[SRD_F_CAPABILITIES];
    bool reserved = packet->reserved_set || (named & ~usable) != 0 ||
                    (offered & ~(SRD_CAN_READ | SRD_CAN_WRITE)) != 0;
    bool is_long = packet->body_offset > packet->known_hlen && !has_unknown(named);
    bool grants_stateless = packet->type == SRD_GRANT && (named & SRD_STATELESS) != 0;
    return broken_if(reserved, SRD_RULE_RESERVED) | broken_if(is_long, SRD_RULE_LONG_HEADER) |
           broken_if(grants_stateless && !has_stateless_terms(packet), SRD_RULE_STATELESS_TERMS);
}

static uint32_t check_format(const srd_packet_t *packet, uint16_t usable)
{
    if (packet->type == SRD_OPEN || packet->type == SRD_GRANT) {
        return check_handshake_format(packet, usable);
    }
    if (has_unknown(usable)) {
        return 0;
    }
    bool echoes = (packet->flags & (SRD_FLAG_MARKED | SRD_FLAG_COUNTED)) != 0;
    uint32_t broken = broken_if(packet->reserved_set, SRD_RULE_RESERVED);
    broken |= broken_if(echoes && (usable & SRD_ECN_ECHO) == 0, SRD_RULE_NOT_NEGOTIATED);
    broken |= broken_if(packet->body_offset > packet->known_hlen, SRD_RULE_LONG_HEADER);
    broken |= broken_if(is_unknown(packet->value[SRD_F_VERDICT]) && !srd_is_expired(packet),
                        SRD_RULE_UNKNOWN_VERDICT);
    for (int i = 0; i < packet->range_count; i++) {
        broken |= broken_if(is_unknown(packet->ranges[i].verdict), SRD_RULE_UNKNOWN_VERDICT);
    }
    return broken;
}

uint32_t srd_violations(const srd_packet_t *packet, const srd_analysis_t *analysis)
{
    if (!srd_is_verified(packet)) {
        return 0;
    }
    if (analysis == NULL) {
        return check_format(packet, 0);
    }
    return analysis->violations | check_format(packet, analysis->extensions);
}

static uint32_t check_open(const srd_packet_t *packet, srd_request_t *opening)
{
    uint16_t asked = srd_extensions(packet);
    if (!opening->has_asked) {
        opening->has_asked = true;
        opening->asked = asked;
    }
    opening->ever_asked |= asked;
    opening->asked_stateless |= srd_is_stateless_handshake(packet);
    return broken_if(asked != opening->asked, SRD_RULE_CHANGED_ASKING);
}

static uint32_t check_grant(const srd_packet_t *packet, srd_context_t *context,
                            const srd_request_t *opening)
{
    srd_terms_t terms = {
        .psn = packet->value[SRD_F_PSN],
        .window = packet->value[SRD_F_WINDOW],
        .idle_ms = packet->value[SRD_F_IDLE_MS],
        .capabilities = packet->value[SRD_F_CAPABILITIES],
        .max_packet = packet->value[SRD_F_MAX_PACKET],
        .ack_delay_us = packet->value[SRD_F_ACK_DELAY_US],
    };
    if (!context->has_terms) {
        context->has_terms = true;
        context->terms = terms;
    }
    bool differs = memcmp(&terms, &context->terms, sizeof terms) != 0;
    context->terms_conflict |= differs;
    uint16_t asked = opening->has_asked ? opening->ever_asked : SRD_KNOWN_EXTENSIONS;
    context->extensions |= srd_extensions(packet) & asked;
    bool unasked = (srd_extensions(packet) & SRD_KNOWN_EXTENSIONS & ~opening->ever_asked) != 0;
    bool is_stateless = srd_is_stateless_handshake(packet);
    bool was_short = (opening->ever_asked & SRD_STATELESS) != 0 && !opening->asked_stateless;
    context->granted_stateless |= is_stateless;
    context->asked_stateless |= opening->asked_stateless;
    // A stateless responder cannot remember what it granted before.
    return broken_if(differs && !is_stateless, SRD_RULE_OTHER_TERMS) |
           broken_if(is_stateless && was_short, SRD_RULE_SHORT_OPEN) |
           broken_if(opening->has_asked && unasked, SRD_RULE_NOT_ASKED);
}

static uint32_t check_terms(const srd_packet_t *packet, const srd_terms_t *terms)
{
    uint64_t longest = (uint64_t)packet->size;
    uint64_t needed = 0;
    bool is_stateless = srd_is_stateless(packet);
    if (srd_is_read(packet)) {
        int hlen = srd_header_size(is_stateless ? SRD_STATELESS_REPLY : SRD_RESPONSE);
        longest = MAX(longest, packet->value[SRD_F_EXTENT] + (uint64_t)hlen + SRD_CRC_SIZE);
        needed = SRD_CAN_READ;
    } else if (packet->type != SRD_SEND) {
        needed = SRD_CAN_WRITE;
    }
    // A stateless requester may have taken another GRANT, with another first PSN.
    return broken_if(longest > terms->max_packet, SRD_RULE_TOO_LONG) |
           broken_if((terms->capabilities & needed) != needed, SRD_RULE_NOT_OFFERED) |
           broken_if(!is_stateless && packet->value[SRD_F_PSN] < terms->psn,
                     SRD_RULE_BELOW_FIRST_PSN) |
           broken_if(packet->value[SRD_F_LAG] >= terms->window, SRD_RULE_BEYOND_WINDOW);
}

// Returns a checksum of the fields and body, which a retransmission must not change.
static uint32_t digest_of(tvbuff_t *tvb, const srd_packet_t *packet)
{
    uint64_t kept[SRD_FIELD_COUNT];
    memcpy(kept, packet->value, sizeof kept);
    kept[SRD_F_PATH] = 0;
    kept[SRD_F_ATTEMPT] = 0;
    kept[SRD_F_LAG] = 0;
    kept[SRD_F_COOKIE] = 0;
    kept[SRD_F_EXPIRES] = 0;
    uint32_t body = srd_crc(tvb, packet->body_offset, packet->body_size);
    return crc32c_calculate(kept, (int)sizeof kept, body);
}

static uint32_t check_data(tvbuff_t *tvb, const srd_packet_t *packet, srd_context_t *context,
                           srd_request_t *request)
{
    uint32_t digest = digest_of(tvb, packet);
    if (!request->has_digest) {
        request->has_digest = true;
        request->digest = digest;
        if (packet->type == SRD_READ) {
            srd_psn_set_add(&context->reads, request->psn, request->psn);
        }
    }
    request->has_two_contents |= digest != request->digest;
    uint32_t broken = broken_if(digest != request->digest, SRD_RULE_CHANGED_PACKET);
    if (context->has_terms && !context->terms_conflict) {
        broken |= check_terms(packet, &context->terms);
    }
    return broken;
}

static uint32_t check_span(srd_context_t *context, uint64_t first, uint64_t last, uint8_t verdict)
{
    uint64_t psn = 0;
    uint32_t broken =
        broken_if(srd_psn_set_find(&context->reads, first, last, &psn), SRD_RULE_ACK_OF_READ);
    if (verdict == SRD_ACCEPTED) {
        srd_psn_set_add(&context->accepted, first, last);
        bool rejected = srd_psn_set_find(&context->rejected, first, last, &psn);
        return broken | broken_if(rejected, SRD_RULE_HIDDEN_REJECTION);
    }
    srd_psn_set_add(&context->rejected, first, last);
    bool accepted = srd_psn_set_find(&context->accepted, first, last, &psn);
    return broken | broken_if(accepted, SRD_RULE_CHANGED_VERDICT);
}

static uint32_t check_ack(const srd_packet_t *packet, srd_context_t *context,
                          srd_request_t *trigger)
{
    uint8_t verdict = (uint8_t)packet->value[SRD_F_VERDICT];
    uint32_t broken = check_span(context, trigger->psn, trigger->psn, verdict);
    // Two rejection reasons are compared only where both ACKs have this PSN as their trigger.
    if (trigger->rejection == 0) {
        trigger->rejection = verdict;
    } else if (verdict != SRD_ACCEPTED) {
        broken |= broken_if(verdict != trigger->rejection, SRD_RULE_CHANGED_VERDICT);
    }
    uint64_t floor = packet->value[SRD_F_FLOOR];
    for (int i = 0; i < packet->range_count; i++) {
        const srd_range_t *range = &packet->ranges[i];
        broken |= check_span(context, floor + range->first, floor + range->last, range->verdict);
    }
    bool has_ecn = (context->extensions & SRD_ECN_ECHO) != 0 && !context->terms_conflict;
    return broken | broken_if(has_ecn && !srd_has(packet, SRD_F_CE_COUNT), SRD_RULE_NOT_COUNTED);
}

// Whether the responder's steps can lead from that request to this reply.
static bool is_possible_reply(const srd_packet_t *reply, const srd_request_t *request,
                              const srd_transmission_t *trigger)
{
    switch (reply->value[SRD_F_VERDICT]) {
    case SRD_ACCEPTED:
        return (uint32_t)reply->body_size == (request->is_read ? request->size : 0);
    case SRD_EXPIRED:
        return !request->is_read && reply->value[SRD_F_CLOCK] >= trigger->expires;
    case SRD_BAD_RKEY:
        return request->size > 0;
    case SRD_TOO_SHORT:
        return request->is_read;
    default: // An unknown verdict is left to SRD-PKT-2.
        return reply->value[SRD_F_VERDICT] == SRD_BAD_QP || is_unknown(reply->value[SRD_F_VERDICT]);
    }
}

static uint32_t check_stateless(const srd_packet_t *packet, const srd_context_t *context,
                                const srd_analysis_t *analysis)
{
    bool is_settled = context->has_terms && !context->terms_conflict;
    if (!srd_is_stateless(packet)) {
        // A requester that did not ask takes the context for an ordinary one.
        bool is_stateless = is_settled && context->granted_stateless && context->asked_stateless;
        return broken_if(is_stateless && srd_is_data(packet), SRD_RULE_NOT_A_REQUEST);
    }
    if (is_settled && (!context->granted_stateless || (context->extensions & SRD_STATELESS) == 0)) {
        return broken_if(true,
                         srd_is_request(packet) ? SRD_RULE_STRAY_REQUEST : SRD_RULE_STRAY_REPLY);
    }
    const srd_request_t *request = analysis->request;
    bool has_trigger = packet->type == SRD_STATELESS_REPLY && analysis->transmission->verified &&
                       request->is_verified && !request->has_two_contents;
    return broken_if(has_trigger && !is_possible_reply(packet, request, analysis->transmission),
                     SRD_RULE_IMPOSSIBLE_REPLY);
}

uint32_t srd_check_in_context(tvbuff_t *tvb, const srd_packet_t *packet, srd_context_t *context,
                              srd_request_t *request, const srd_analysis_t *analysis)
{
    if (!srd_is_verified(packet)) {
        return 0;
    }
    if (packet->type == SRD_GRANT) {
        return check_grant(packet, context, request);
    }
    if (packet->type == SRD_ACK) {
        return check_ack(packet, context, request);
    }
    uint32_t broken = srd_is_data(packet) ? check_data(tvb, packet, context, request) : 0;
    if (packet->type == SRD_OPEN) {
        broken = check_open(packet, request);
    }
    broken |= check_stateless(packet, context, analysis);
    const srd_transmission_t *previous = analysis->previous;
    // A port of 0 means that the packet did not come in UDP.
    if (previous != NULL && previous->verified && previous->port != 0) {
        broken |= broken_if(previous->port == analysis->port, SRD_RULE_SAME_PORT);
    }
    return broken;
}
