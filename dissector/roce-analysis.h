// SPDX-License-Identifier: GPL-2.0-or-later
// Relates each RoCE packet to the earlier ones of its connection.
#ifndef ROCE_ANALYSIS_H
#define ROCE_ANALYSIS_H

#include "roce-connection.h"

// One PSN of a request, with all its transmissions.
typedef struct roce_request {
    int32_t position;
    roce_kind_t kind;
    uint64_t read_end;
    uint32_t read_length;
    struct roce_request *whole; // The READ of which this asks for the rest, or else itself.
    uint32_t first_frame;
    roce_moment_t latest;
    bool can_be_timed;    // It was sent once, and no response has named it.
    uint32_t response_in; // Of a READ or an atomic.
} roce_request_t;

// What the first pass found of a frame. Frame numbers are 0 and times negative where unknown.
typedef struct {
    const roce_connection_t *connection; // May be NULL.
    const roce_request_t *request;       // A request's own.
    roce_kind_t kind;
    roce_nak_t nak;
    roce_cause_t cause; // Of a retransmission.
    int32_t position;
    uint32_t original; // The first frame with the same request or response.
    uint32_t nak_frame;
    uint32_t named;   // The request that a response is about.
    uint32_t missing; // The PSNs that were skipped just before this one.
    int64_t delay_ns; // A response's round trip, or the time since the previous transmission.
    bool is_out_of_order;
    bool is_spurious;
    bool is_uncertain;
} roce_analysis_t;

// For each packet once, in the order of the frames. The result lasts as long as the file. A request
// that is repeated sooner than `least_timeout_ns`, without a NAK, is the network's duplicate.
roce_analysis_t *roce_analyse(const roce_packet_t *packet, roce_moment_t now,
                              int64_t least_timeout_ns);

// The first frame so far that covers that position, or 0.
uint32_t roce_covered_in(const roce_connection_t *connection, int32_t position);

#endif
