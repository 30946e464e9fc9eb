// SPDX-License-Identifier: GPL-2.0-or-later
// A connection is the requests from one QP to another, with the responses to them. A packet names
// only its destination QP, so the QPs are paired by the connection manager's messages or by PSNs.
//
// A position is a PSN counted from the connection's first. It does not wrap, and may be negative.
#ifndef ROCE_DISSECTOR_CONNECTION_H
#define ROCE_DISSECTOR_CONNECTION_H

#include "roce-packet.h"

typedef struct {
    uint32_t frame; // 0 if there is none.
    int64_t time_ns;
} roce_moment_t;

// The values of roce.analysis.cause.
typedef enum {
    ROCE_CAUSE_NONE,
    ROCE_CAUSE_SEQUENCE_NAK,
    ROCE_CAUSE_RNR_NAK,
    ROCE_CAUSE_IMPLIED_NAK,
    ROCE_CAUSE_TIMEOUT,
} roce_cause_t;

// A NAK that the requester has yet to act on, or the latest time that it went back.
typedef struct {
    roce_cause_t cause;
    int32_t position;
    roce_moment_t at;
    int64_t wait_ns;    // What an RNR NAK asks for.
    bool was_heeded;    // The requester had already gone back to its oldest PSN when the NAK came.
    uint32_t nak_frame; // The response that made it go back.
} roce_rewind_t;

typedef struct {
    uint32_t number;
    uint32_t first_psn;
    int32_t highest; // Of a request or a READ response.
    int32_t covered; // The highest that a response covers.
    bool has_responses;
    int64_t last_time_ns;

    // The rest is the analysis's own.
    uint32_t mtu;
    int32_t previous;       // The position of the latest request.
    int32_t oldest;         // The position for which the requester waits.
    int32_t last_answered;  // The highest of a response to a READ or an atomic.
    wmem_tree_t *requests;  // By position.
    wmem_tree_t *questions; // The READs and atomics among them, by falling position.
    wmem_tree_t *responses; // To READs and atomics, by position.
    wmem_tree_t *coverage;  // The responses that raised `covered`, by falling position.
    roce_rewind_t nak;
    roce_rewind_t implied;
    roce_rewind_t round;
} roce_connection_t;

// For each packet once, in the order of the frames. NULL if it belongs to no connection.
// `is_uncertain` is set if it is a response that could belong to another connection too.
roce_connection_t *roce_connection_of(const roce_packet_t *packet, int64_t time_ns,
                                      bool *is_uncertain);

int32_t roce_position_of(const roce_connection_t *connection, uint32_t psn);

#endif
