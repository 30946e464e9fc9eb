// SPDX-License-Identifier: GPL-2.0-or-later
// A frame adds a bounded amount of state, whatever lengths and PSNs it claims.
#include "roce-analysis.h"

enum {
    LEAST_MTU = 256,
    MOST_MTU = 4096,
    NS_IN_US = 1000,
};

// One packet on its way through the analysis.
typedef struct {
    const roce_packet_t *packet;
    roce_connection_t *connection;
    roce_analysis_t *result;
    int32_t position;
    roce_moment_t now;
    int64_t least_timeout_ns;
} step_t;

// Unsigned, and in the order of the positions.
static uint32_t key_of(int32_t position)
{
    return (uint32_t)position ^ UINT32_C(0x80000000);
}

// A wmem_tree finds only the next lower key, so `coverage` and `questions` have theirs inverted.
uint32_t roce_covered_in(const roce_connection_t *connection, int32_t position)
{
    return GPOINTER_TO_UINT(wmem_tree_lookup32_le(connection->coverage, ~key_of(position)));
}

static uint32_t response_frame_at(const roce_connection_t *connection, int32_t position)
{
    return GPOINTER_TO_UINT(wmem_tree_lookup32(connection->responses, key_of(position)));
}

// ROCE-REQ-2. While the MTU is not known, this is the furthest that a READ can reach.
static int32_t end_of(const roce_connection_t *connection, const roce_request_t *request)
{
    uint32_t length = MAX(request->read_length, 1);
    return request->position + (int32_t)((length - 1) / MAX(connection->mtu, LEAST_MTU)) + 1;
}

// The request at that position, or else the nearest before it.
static roce_request_t *request_up_to(const roce_connection_t *connection, int32_t position)
{
    return wmem_tree_lookup32_le(connection->requests, key_of(position));
}

static bool is_an_mtu(uint32_t size)
{
    return size >= LEAST_MTU && size <= MOST_MTU && (size & (size - 1)) == 0;
}

// Requests

// ROCE-REQ-4: a READ may be repeated from the first response that is missing.
static bool asks_for_the_rest(const step_t *step, const roce_request_t *read)
{
    const roce_packet_t *packet = step->packet;
    uint32_t mtu = step->connection->mtu;
    if (packet->kind != ROCE_KIND_READ || packet->read_end != read->read_end ||
        packet->read_length == 0 || packet->read_length >= read->read_length) {
        return false;
    }
    uint32_t done = read->read_length - packet->read_length;
    uint32_t packets = (uint32_t)(step->position - read->position);
    return done % packets == 0 && (mtu != 0 ? done / packets == mtu : is_an_mtu(done / packets));
}

static roce_request_t *add_request(const step_t *step)
{
    roce_request_t *request = wmem_new(wmem_file_scope(), roce_request_t);
    *request = (roce_request_t){.position = step->position,
                                .kind = step->packet->kind,
                                .read_end = step->packet->read_end,
                                .read_length = step->packet->read_length,
                                .whole = request,
                                .first_frame = step->now.frame,
                                .latest = step->now};
    wmem_tree_insert32(step->connection->requests, key_of(step->position), request);
    if (request->kind != ROCE_KIND_DATA) {
        wmem_tree_insert32(step->connection->questions, ~key_of(step->position), request);
    }
    return request;
}

// Whether the requester evidently let that NAK pass, and then waited for its timer.
static bool has_lapsed(const step_t *step, const roce_rewind_t *nak)
{
    return step->now.time_ns - nak->at.time_ns >= nak->wait_ns + step->least_timeout_ns &&
           (nak->was_heeded || step->position > nak->position);
}

static bool follows_nak(const step_t *step)
{
    const roce_rewind_t *nak = &step->connection->nak;
    return nak->cause != ROCE_CAUSE_NONE && !has_lapsed(step, nak) &&
           (step->position == nak->position || step->position != step->connection->previous ||
            step->now.time_ns - nak->at.time_ns >= nak->wait_ns);
}

// If the capture lacks a response that the requester got, `implied` names too early a position.
static bool follows_implied_nak(const step_t *step)
{
    const roce_connection_t *connection = step->connection;
    const roce_rewind_t *implied = &connection->implied;
    bool is_passed = step->packet->kind != ROCE_KIND_DATA &&
                     connection->covered >= step->position &&
                     response_frame_at(connection, step->position) == 0;
    return implied->cause != ROCE_CAUSE_NONE && !has_lapsed(step, implied) &&
           (step->position == implied->position || is_passed);
}

// NULL if the request follows none. An RNR NAK holds the requester back whatever comes after it.
static const roce_rewind_t *nak_followed(const step_t *step)
{
    const roce_rewind_t *nak = follows_nak(step) ? &step->connection->nak : NULL;
    const roce_rewind_t *implied = &step->connection->implied;
    if (nak != NULL && (nak->cause == ROCE_CAUSE_RNR_NAK || nak->at.frame > implied->at.frame)) {
        return nak;
    }
    return follows_implied_nak(step) ? implied : nak;
}

// Returns false if the requester has no reason to go back, so that the packet is a duplicate.
static bool go_back(const step_t *step, const roce_request_t *request)
{
    roce_connection_t *connection = step->connection;
    const roce_rewind_t *nak = nak_followed(step);
    if (nak == NULL && step->now.time_ns - request->latest.time_ns < step->least_timeout_ns) {
        return false;
    }
    connection->round =
        (roce_rewind_t){nak != NULL ? nak->cause : ROCE_CAUSE_TIMEOUT, step->position, step->now,
                        .nak_frame = nak != NULL ? nak->at.frame : 0};
    connection->nak.cause = connection->implied.cause = ROCE_CAUSE_NONE;
    connection->oldest = MAX(connection->oldest, step->position);
    return true;
}

// Go-back-N repeats each later packet once, for the same cause as the first.
static bool continues_round(const step_t *step, const roce_request_t *request)
{
    const roce_rewind_t *round = &step->connection->round;
    return request->latest.frame < round->at.frame && step->position > round->position &&
           (step->position > step->connection->previous ||
            step->connection->nak.cause == ROCE_CAUSE_NONE);
}

static void take_repeat(const step_t *step, roce_request_t *request)
{
    roce_connection_t *connection = step->connection;
    roce_analysis_t *result = step->result;
    result->original = request->whole->first_frame;
    if (!continues_round(step, request) && !go_back(step, request)) {
        return;
    }
    result->cause = connection->round.cause;
    result->nak_frame = connection->round.nak_frame;
    result->delay_ns = step->now.time_ns - request->latest.time_ns;
    result->is_spurious = request->kind == ROCE_KIND_DATA && connection->covered >= step->position;
    request->latest = step->now;
    request->can_be_timed = request->whole->can_be_timed = false;
    connection->previous = step->position;
}

static void take_new(const step_t *step, const roce_request_t *before)
{
    roce_connection_t *connection = step->connection;
    roce_analysis_t *result = step->result;
    if (step->position < connection->highest) {
        result->is_out_of_order = true;
        if (connection->nak.cause != ROCE_CAUSE_NONE &&
            connection->nak.position == step->position) {
            result->nak_frame = connection->nak.at.frame;
        }
    } else if (before != NULL) {
        int32_t expected = MAX(end_of(connection, before), connection->highest + 1);
        result->missing = (uint32_t)MAX(step->position - expected, 0);
    }
    // A copy of the refused packet got through, and the requester goes on with nothing to repeat.
    if (connection->nak.cause == ROCE_CAUSE_RNR_NAK &&
        connection->oldest > connection->nak.position) {
        connection->nak.cause = ROCE_CAUSE_NONE;
    }
    connection->previous = step->position;
}

static void take_request(const step_t *step)
{
    roce_request_t *before = request_up_to(step->connection, step->position);
    bool is_known = before != NULL && before->position == step->position;
    roce_request_t *request = is_known ? before : add_request(step);
    if (is_known) {
        take_repeat(step, request);
    } else if (before != NULL && asks_for_the_rest(step, before)) {
        request->whole = before->whole;
        request->latest = before->latest;
        take_repeat(step, request);
    } else {
        request->can_be_timed = true;
        take_new(step, before);
    }
    // The first packet in the capture may have overtaken this one.
    if (!step->connection->has_responses && step->position <= step->connection->covered) {
        step->connection->covered = step->connection->last_answered = step->position - 1;
        step->connection->oldest = step->position;
    }
    step->result->request = request;
    step->connection->highest = MAX(step->connection->highest, step->position);
}

// Responses

static roce_rewind_t new_nak(const step_t *step, roce_cause_t cause, int32_t position)
{
    const roce_connection_t *connection = step->connection;
    return (roce_rewind_t){
        cause, position, step->now, .wait_ns = (int64_t)step->packet->rnr_wait_us * NS_IN_US,
        .was_heeded = cause != ROCE_CAUSE_RNR_NAK && connection->round.cause != ROCE_CAUSE_NONE &&
                      connection->round.position == connection->oldest};
}

static void take_nak(const step_t *step)
{
    roce_rewind_t *nak = &step->connection->nak;
    bool is_rnr = step->packet->nak == ROCE_NAK_RNR;
    // The packets behind one that drew an RNR NAK may draw a sequence NAK too.
    bool is_waiting =
        nak->cause == ROCE_CAUSE_RNR_NAK && step->now.time_ns - nak->at.time_ns < nak->wait_ns;
    bool is_stale = step->position < step->connection->oldest;
    if (!is_stale && (is_rnr || (step->packet->nak == ROCE_NAK_SEQUENCE && !is_waiting))) {
        *nak = new_nak(step, is_rnr ? ROCE_CAUSE_RNR_NAK : ROCE_CAUSE_SEQUENCE_NAK, step->position);
    }
}

// The PSNs of its READ that lie between this response and the highest before it.
static uint32_t responses_skipped(const step_t *step, const roce_request_t *read)
{
    int32_t expected = MAX(read->position, step->connection->last_answered + 1);
    return (uint32_t)MAX(step->position - expected, 0);
}

// A response to a READ or an atomic.
static void take_answer(const step_t *step, roce_request_t *request)
{
    roce_connection_t *connection = step->connection;
    roce_kind_t asked =
        step->packet->kind == ROCE_KIND_ATOMIC_ACK ? ROCE_KIND_ATOMIC : ROCE_KIND_READ;
    step->result->original = response_frame_at(connection, step->position);
    if (step->result->original == 0) {
        wmem_tree_insert32(connection->responses, key_of(step->position),
                           GUINT_TO_POINTER(step->now.frame));
    }
    if (request != NULL && request->kind == asked && step->position < end_of(connection, request)) {
        step->result->named = request->whole->first_frame;
        step->result->missing = responses_skipped(step, request->whole);
        if (request->response_in == 0) {
            request->response_in = step->now.frame;
        }
        if (request->whole->response_in == 0) {
            request->whole->response_in = step->now.frame;
        }
    }
    connection->last_answered = MAX(connection->last_answered, step->position);
    if (asked == ROCE_KIND_READ) {
        connection->highest = MAX(connection->highest, step->position);
    }
}

// The first position from `oldest` on that needs a response of its own, or INT32_MAX.
static int32_t first_unanswered(const roce_connection_t *connection)
{
    const roce_request_t *request = request_up_to(connection, connection->oldest);
    if (request != NULL && request->kind != ROCE_KIND_DATA &&
        connection->oldest < end_of(connection, request)) {
        return connection->oldest;
    }
    request = wmem_tree_lookup32_le(connection->questions, ~key_of(connection->oldest));
    return request != NULL ? request->position : INT32_MAX;
}

// ROCE-REQ-7: the requester takes responses only in order. One that passes a READ or an atomic
// which is still unanswered implies a NAK.
static void follow_requester(const step_t *step, int32_t covered)
{
    roce_connection_t *connection = step->connection;
    int32_t unanswered = first_unanswered(connection);
    if (covered < unanswered || (covered == unanswered && step->packet->kind != ROCE_KIND_ACK)) {
        connection->oldest = MAX(connection->oldest, covered + 1);
        return;
    }
    connection->oldest = unanswered;
    if (step->packet->nak == ROCE_NAK_NONE) {
        connection->implied = new_nak(step, ROCE_CAUSE_IMPLIED_NAK, unanswered);
    }
}

static void take_response(const step_t *step)
{
    roce_connection_t *connection = step->connection;
    roce_request_t *request = request_up_to(connection, step->position);
    bool is_named = request != NULL && request->position == step->position;
    bool is_nak = step->packet->nak != ROCE_NAK_NONE;
    int32_t covered = step->position - is_nak; // ROCE-REQ-6
    if (covered > connection->covered) {
        connection->covered = covered;
        wmem_tree_insert32(connection->coverage, ~key_of(covered),
                           GUINT_TO_POINTER(step->now.frame));
    }
    follow_requester(step, covered);
    if (is_nak || step->packet->kind == ROCE_KIND_ACK) {
        step->result->named = is_named ? request->latest.frame : 0;
        take_nak(step);
    } else {
        take_answer(step, request);
    }
    if (is_named && !is_nak && request->can_be_timed) {
        request->can_be_timed = false;
        step->result->delay_ns = step->now.time_ns - request->latest.time_ns;
    }
    connection->has_responses = true;
}

static void prepare(roce_connection_t *connection, const roce_packet_t *packet)
{
    if (connection->requests == NULL) {
        connection->requests = wmem_tree_new(wmem_file_scope());
        connection->responses = wmem_tree_new(wmem_file_scope());
        connection->coverage = wmem_tree_new(wmem_file_scope());
        connection->questions = wmem_tree_new(wmem_file_scope());
        connection->last_answered = -1;
    }
    if (connection->mtu == 0 && is_an_mtu(packet->mtu)) {
        connection->mtu = packet->mtu;
    }
}

roce_analysis_t *roce_analyse(const roce_packet_t *packet, roce_moment_t now,
                              int64_t least_timeout_ns)
{
    roce_analysis_t *result = wmem_new(wmem_file_scope(), roce_analysis_t);
    *result = (roce_analysis_t){.kind = packet->kind, .nak = packet->nak, .delay_ns = -1};
    roce_connection_t *connection = roce_connection_of(packet, now.time_ns, &result->is_uncertain);
    result->connection = connection;
    if (connection == NULL) {
        return result;
    }
    result->position = roce_position_of(connection, packet->psn);
    const step_t step = {packet, connection, result, result->position, now, least_timeout_ns};
    prepare(connection, packet);
    if (roce_kind_is_request(packet->kind)) {
        take_request(&step);
    } else if (roce_kind_is_response(packet->kind)) {
        take_response(&step);
    }
    connection->last_time_ns = MAX(connection->last_time_ns, now.time_ns);
    return result;
}
