// SPDX-License-Identifier: GPL-2.0-or-later
// What a packet means, given the frames before it.
//
// Only loss (srd-loss.h) is concluded from a packet's absence, since a capture may lack any frame.
// Whether a packet is a retransmission is read from its `attempt`.
#ifndef SRD_ANALYSIS_H
#define SRD_ANALYSIS_H

#include "srd-context.h"

// Made on the first pass and never changed, so all passes agree. Only the forward links are read
// through the pointers. A frame number of 0 means none.
typedef struct {
    srd_type_t type;
    const srd_context_t *context;
    const srd_request_t *request;           // NULL if no PSN or opening is followed.
    const srd_transmission_t *transmission; // This one, or the one that this reply names.
    uint32_t duplicate_of;
    bool has_port;
    uint16_t port; // The path of that transmission.
    bool seen_before;
    uint16_t extensions;       // Those that this packet may use, as far as the capture shows.
    uint32_t violations;       // A bit for each srd_rule_t.
    uint64_t bytes_in_flight;  // After this packet.
    wmem_list_t *loss_changes; // Transmissions whose `lost` this packet changed, or NULL.

    // OPENs and data packets.
    bool retransmission;
    bool spurious;
    uint32_t retransmission_of;
    const srd_transmission_t *previous; // The attempt before this one, if an earlier frame has it.
    uint64_t reorder_distance;
    uint32_t reset_frame;

    // Replies.
    uint32_t trigger_frame;
    bool has_rtt;
    nstime_t rtt;
    uint32_t newly_answered;
    uint32_t newly_rejected;
    uint32_t accepted_bytes;
    uint8_t rejection;  // The trigger's verdict, or else the first new rejection in the ranges.
    uint32_t new_marks; // By how much its `ce_count` exceeds the earlier ones.
    uint32_t newly_spurious;
    uint32_t spurious_frame;
    bool has_read; // The READ that it answers is in an earlier frame.
    uint32_t leases_ended;
} srd_analysis_t;

// Takes the packets that have a context, in the order of the file and once each.
// Without `follow_psns` it finds only the context and the base of relative PSNs.
srd_analysis_t *srd_analyse(tvbuff_t *tvb, const srd_datagram_t *datagram,
                            const srd_packet_t *packet, bool follow_psns);

// Known only from later frames. A second sighting of a lost transmission is no second loss.
static inline bool srd_is_lost(const srd_packet_t *packet, const srd_analysis_t *analysis)
{
    return srd_is_request(packet) && analysis->transmission != NULL &&
           analysis->transmission->lost && analysis->duplicate_of == 0;
}

// Negative for a PSN below the base, as in a capture that starts amid reordered packets.
static inline int64_t srd_relative(const srd_analysis_t *analysis, uint64_t psn)
{
    return (int64_t)(psn - analysis->context->base);
}

#endif
