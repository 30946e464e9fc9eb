// SPDX-License-Identifier: GPL-2.0-or-later
// Which context a packet belongs to, and what is remembered of each. All is in file scope, and
// changes only on the first pass.
//
// Wireshark's conversations do not fit: a context is named by service ports and a token, and its
// packets leave from many UDP ports.
#ifndef SRD_CONTEXT_H
#define SRD_CONTEXT_H

#include "srd-parse.h"
#include "srd-psn-set.h"

// Where and when a datagram was seen. A copy, since a sub-dissector may change the packet_info
// between two packets of one datagram.
typedef struct {
    address source;
    address destination;
    uint16_t source_port;
    uint16_t destination_port;
    uint32_t frame;
    nstime_t time;
} srd_datagram_t;

typedef struct {
    address ip;
    uint16_t service_port;
} srd_device_t;

// One transmission of an OPEN or a data packet. The capture shows it, a reply to it, or both.
typedef struct srd_transmission {
    struct srd_transmission *earlier;
    uint32_t number; // `attempt`, counted on past 255.
    uint32_t frame;  // 0 while only a reply was seen.
    nstime_t time;
    uint16_t port;
    uint8_t label; // Its `path`.
    bool verified;
    uint32_t reply_frame;
    uint64_t reply_token;
    bool lost;
    uint32_t resent_in; // The frame with the next attempt.
    bool spurious;
    uint32_t spurious_shown_in;

    // Of a STATELESS_WRITE.
    uint64_t expires;
    uint32_t expired_in;                // The first frame that refuses a copy of it.
    uint32_t lease_over_in;             // The frame that shows its lease to be over.
    struct srd_transmission *leases[2]; // Its children in srd-lease.c's heap.
} srd_transmission_t;

// One PSN, or the OPENs that share one nonce.
typedef struct {
    uint64_t psn;
    srd_transmission_t *latest; // The head of a list that descends by number.
    srd_transmission_t *first;  // The lowest that the capture shows.

    // A transmission that is known to have arrived, because a reply names it.
    srd_transmission_t *first_arrival;
    // The one that is taken to have arrived, if a range gave the first verdict.
    const srd_transmission_t *range_arrival;
    uint32_t answer_frame; // The first frame with its verdict, or its GRANT.
    nstime_t answer_time;
    uint8_t verdict;
    bool body_seen;

    bool is_verified; // The packet that gave the next four had a good CRC.
    bool is_read;
    uint32_t size; // The bytes of its body, or those that a READ asks for.
    uint16_t dest_qp;
    uint16_t src_qp;

    // Evidence for srd-rules.c, from verified packets.
    bool has_digest;
    uint32_t digest;
    uint8_t rejection;
    bool has_asked;
    uint16_t asked;       // The extensions of the first OPEN.
    uint16_t ever_asked;  // Those of any OPEN.
    bool asked_stateless; // An OPEN had that bit and the longer header.
    bool has_two_contents;
} srd_request_t;

// The parameters of a GRANT, without the fields that it echoes from the OPEN.
typedef struct {
    uint64_t psn;
    uint64_t window;
    uint64_t idle_ms;
    uint64_t capabilities;
    uint64_t max_packet;
    uint64_t ack_delay_us;
} srd_terms_t;

typedef struct {
    uint32_t stream;
    srd_device_t sender;
    srd_device_t receiver;
    uint64_t token; // 0 until a GRANT binds one.

    bool has_base;
    uint64_t base; // Relative PSNs count from this.
    uint64_t highest_psn;
    uint32_t reset_frame;
    bool has_ce_count;
    uint32_t ce_count; // The highest that an ACK gave.

    bool has_replies;
    bool has_min_rtt;
    nstime_t min_rtt;

    uint64_t sender_floor; // The highest that a data packet gave.
    srd_psn_set_t in_flight;
    uint64_t bytes_in_flight;

    uint64_t clock;             // The highest that a stateless responder gave,
    uint32_t clock_frame;       // and the frame in which it first did.
    srd_transmission_t *leases; // Those that are not over, as a heap by `expires`.

    wmem_map_t *requests;     // By PSN.
    srd_psn_set_t unanswered; // SENDs and WRITEs that the capture shows without a verdict.

    // Evidence for srd-rules.c, from verified packets.
    bool has_terms;
    srd_terms_t terms;
    uint16_t extensions;    // Those that were granted, and asked for as far as the capture shows.
    bool terms_conflict;    // Two GRANTs differ, and the sender may have taken either.
    bool granted_stateless; // A GRANT had that bit and the longer header.
    bool asked_stateless;   // And so had an OPEN that the capture shows.
    srd_psn_set_t accepted;
    srd_psn_set_t rejected;
    srd_psn_set_t reads;
} srd_context_t;

// Forgets all contexts and devices, for a new file.
void srd_contexts_init(void);

// The devices that are known to speak SRD. Only earlier frames count, so that all passes agree.
void srd_note_device(const srd_device_t *device, uint32_t frame);
bool srd_device_seen_before(const srd_device_t *device, uint32_t frame);

static inline bool srd_has_context(const srd_packet_t *packet)
{
    return packet->cause == SRD_WELL_FORMED && packet->whole_header && packet->type != SRD_UD;
}

// Returns the context of a packet for which srd_has_context holds, and creates it if it is new.
srd_context_t *srd_context_of(const srd_datagram_t *datagram, const srd_packet_t *packet);

// Both make the record if need be. An opening is found by its devices and nonce, since its OPENs
// and GRANTs may lie in several contexts.
srd_request_t *srd_opening_of(const srd_context_t *context, uint64_t nonce);
srd_request_t *srd_request_of(srd_context_t *context, uint64_t psn);

#endif
