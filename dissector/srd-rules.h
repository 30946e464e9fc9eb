// SPDX-License-Identifier: GPL-2.0-or-later
// The requirements whose violation a capture can prove.
//
// Each rule rests on one packet, or on two that contradict each other in either order, and only on
// packets with a good CRC. So no lost, missing or reordered frame can trigger one. Rules about
// time, or about what a device had received, cannot be proved that way and are left out.
#ifndef SRD_RULES_H
#define SRD_RULES_H

#include "srd-analysis.h"

typedef enum {
    SRD_RULE_RESERVED,
    SRD_RULE_LONG_HEADER,
    SRD_RULE_UNKNOWN_VERDICT,
    SRD_RULE_OTHER_TERMS,
    SRD_RULE_TOO_LONG,
    SRD_RULE_NOT_OFFERED,
    SRD_RULE_BELOW_FIRST_PSN,
    SRD_RULE_BEYOND_WINDOW,
    SRD_RULE_CHANGED_PACKET,
    SRD_RULE_SAME_PORT,
    SRD_RULE_CHANGED_VERDICT,
    SRD_RULE_HIDDEN_REJECTION,
    SRD_RULE_ACK_OF_READ,
    SRD_RULE_CHANGED_ASKING,
    SRD_RULE_NOT_ASKED,
    SRD_RULE_NOT_NEGOTIATED,
    SRD_RULE_NOT_COUNTED,
    SRD_RULE_STATELESS_TERMS,
    SRD_RULE_SHORT_OPEN,
    SRD_RULE_IMPOSSIBLE_REPLY,
    SRD_RULE_NOT_A_REQUEST,
    SRD_RULE_STRAY_REQUEST,
    SRD_RULE_STRAY_REPLY,
    SRD_RULE_COUNT,
} srd_rule_t;

typedef struct {
    const char *requirement;
    const char *violation;
} srd_rule_text_t;

extern const srd_rule_text_t srd_rule_texts[SRD_RULE_COUNT];

// A bit for each rule that the packet breaks, alone or in its context. `analysis` may be NULL.
uint32_t srd_violations(const srd_packet_t *packet, const srd_analysis_t *analysis);

// The extensions that the packet may use. Where the capture lacks the opening, those are the ones
// that this dissector knows. `request` may be NULL.
uint16_t srd_usable_extensions(const srd_packet_t *packet, const srd_context_t *context,
                               const srd_request_t *request);

// Returns the bits of the rules that need a context. It also records the packet as evidence, so
// call it on the first pass only.
uint32_t srd_check_in_context(tvbuff_t *tvb, const srd_packet_t *packet, srd_context_t *context,
                              srd_request_t *request, const srd_analysis_t *analysis);

#endif
