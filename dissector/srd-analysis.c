// SPDX-License-Identifier: GPL-2.0-or-later
#include "srd-analysis.h"

#include "srd-flight.h"
#include "srd-lease.h"
#include "srd-loss.h"
#include "srd-rules.h"

enum {
    ATTEMPT_MODULUS = 256,
    NS_PER_SECOND = 1000000000,
};

// The packet that is being analysed.
typedef struct {
    const srd_datagram_t *datagram;
    const srd_packet_t *packet;
    srd_context_t *context;
    srd_request_t *request;
    srd_analysis_t *result;
} current_packet_t;

// The base never moves once it is set, or earlier frames would change their numbers.
static void choose_base(srd_context_t *context, const srd_packet_t *packet)
{
    if (context->has_base || !srd_has(packet, SRD_F_PSN)) {
        return;
    }
    context->has_base = true;
    context->base = packet->value[SRD_F_PSN] - packet->value[SRD_F_LAG];
    if (packet->type == SRD_ACK) {
        context->base = MIN(context->base, packet->value[SRD_F_FLOOR]);
    }
}

// `attempt` wraps, so it stands for the number that is nearest to the highest so far.
static uint32_t number_of(const srd_request_t *request, uint32_t attempt)
{
    if (request->latest == NULL) {
        return attempt;
    }
    uint32_t highest = request->latest->number;
    uint32_t number = highest + (attempt - highest) % ATTEMPT_MODULUS;
    if (number - highest > ATTEMPT_MODULUS / 2 && number >= ATTEMPT_MODULUS) {
        number -= ATTEMPT_MODULUS;
    }
    return number;
}

// The walk is short, because number_of stays near the head of the list.
static srd_transmission_t *ensure_transmission(const current_packet_t *current)
{
    uint32_t number = number_of(current->request, (uint32_t)current->packet->value[SRD_F_ATTEMPT]);
    srd_transmission_t **link = &current->request->latest;
    while (*link != NULL && (*link)->number > number) {
        link = &(*link)->earlier;
    }
    if (*link == NULL || (*link)->number != number) {
        srd_transmission_t *transmission = wmem_new0(wmem_file_scope(), srd_transmission_t);
        transmission->number = number;
        transmission->earlier = *link;
        *link = transmission;
    }
    return *link;
}

// Whether the receiver had the packet before this retransmission of it.
static bool is_spurious(const srd_request_t *request, const srd_transmission_t *transmission)
{
    if (request->first_arrival != NULL) {
        return request->first_arrival->number < transmission->number;
    }
    // A range names no attempt. It is about an earlier one only if it also came earlier in time.
    return request->answer_frame != 0 && request->first->number < transmission->number &&
           nstime_cmp(&request->answer_time, &transmission->time) <= 0;
}

static void note_retransmission(const current_packet_t *current, srd_transmission_t *transmission)
{
    srd_analysis_t *result = current->result;
    srd_transmission_t *earlier = transmission->earlier;
    result->retransmission = true;
    if (current->request->first != transmission) {
        result->retransmission_of = current->request->first->frame;
    }
    if (earlier != NULL && earlier->frame != 0 && earlier->number + 1 == transmission->number) {
        result->previous = earlier;
        earlier->resent_in = transmission->frame;
    }
    transmission->spurious = is_spurious(current->request, transmission);
    result->spurious = transmission->spurious;
}

static void note_new_psn(const current_packet_t *current)
{
    srd_context_t *context = current->context;
    srd_request_t *request = current->request;
    request->is_verified = srd_is_verified(current->packet);
    request->is_read = srd_is_read(current->packet);
    request->dest_qp = (uint16_t)current->packet->value[SRD_F_DEST_QP];
    request->src_qp = (uint16_t)current->packet->value[SRD_F_SRC_QP];
    request->size = request->is_read ? (uint32_t)current->packet->value[SRD_F_EXTENT]
                                     : (uint32_t)current->packet->body_size;
    srd_flight_add(context, request);
    // SRD-RDMA-8: an ACK does not resolve a READ.
    if (!request->is_read && request->answer_frame == 0) {
        srd_psn_set_add(&context->unanswered, request->psn, request->psn);
    }
}

// Retransmissions are late by nature, so only first transmissions count.
static void note_order(const current_packet_t *current)
{
    uint64_t psn = current->request->psn;
    if (psn < current->context->highest_psn) {
        current->result->reorder_distance = current->context->highest_psn - psn;
    } else {
        current->context->highest_psn = psn;
    }
}

static void follow_request(const current_packet_t *current, srd_transmission_t *transmission)
{
    srd_request_t *request = current->request;
    srd_analysis_t *result = current->result;
    bool is_data = srd_is_data(current->packet);
    result->has_port = true;
    result->port = current->datagram->source_port;
    result->seen_before = request->first != NULL;
    result->reset_frame = is_data ? current->context->reset_frame : 0;
    if (transmission->frame != 0) {
        result->duplicate_of = transmission->frame;
        return;
    }
    transmission->frame = current->datagram->frame;
    transmission->time = current->datagram->time;
    transmission->port = current->datagram->source_port;
    transmission->label = (uint8_t)current->packet->value[SRD_F_PATH];
    transmission->verified = srd_is_verified(current->packet);
    if (srd_has(current->packet, SRD_F_EXPIRES)) {
        srd_lease_begin(current->context, transmission, current->packet->value[SRD_F_EXPIRES]);
    }

    if (is_data && request->first == NULL) {
        note_new_psn(current);
    }
    if (request->first == NULL || transmission->number < request->first->number) {
        request->first = transmission;
    }
    if (transmission->number > 0) {
        note_retransmission(current, transmission);
    } else if (is_data) {
        note_order(current);
    }
}

static void answer(const current_packet_t *current, srd_request_t *request, uint8_t verdict)
{
    srd_analysis_t *result = current->result;
    if (request->answer_frame != 0) {
        return;
    }
    request->answer_frame = current->datagram->frame;
    request->answer_time = current->datagram->time;
    request->verdict = verdict;
    result->newly_answered++;
    if (verdict != SRD_ACCEPTED) {
        result->newly_rejected++;
        result->rejection = result->rejection != 0 ? result->rejection : verdict;
    } else {
        result->accepted_bytes += request->size;
    }
    if (current->packet->type != SRD_GRANT) {
        srd_flight_remove(current->context, request);
    }
}

// Each PSN leaves the set when it is answered, so a range that is repeated costs next to nothing.
static void answer_span(const current_packet_t *current, uint64_t first, uint64_t last,
                        uint8_t verdict)
{
    uint64_t psn = first;
    while (srd_psn_set_find(&current->context->unanswered, psn, last, &psn)) {
        srd_psn_set_remove(&current->context->unanswered, psn);
        srd_request_t *request = srd_request_of(current->context, psn);
        answer(current, request, verdict);
        srd_loss_note_range(current->context, request);
        srd_loss_update(current->context, request, &current->result->loss_changes);
    }
}

static void take_verdicts(const current_packet_t *current)
{
    const srd_packet_t *packet = current->packet;
    srd_request_t *request = current->request;
    uint8_t verdict = (uint8_t)packet->value[SRD_F_VERDICT];
    current->result->rejection = verdict;
    // SRD-RDMA-8: a RESPONSE resolves only a READ, and an ACK anything else.
    if (request->first == NULL || packet->type == SRD_STATELESS_REPLY ||
        request->is_read == (packet->type == SRD_RESPONSE)) {
        srd_psn_set_remove(&current->context->unanswered, request->psn);
        answer(current, request, verdict);
    }
    uint64_t floor = packet->value[SRD_F_FLOOR];
    for (int i = 0; i < packet->range_count; i++) {
        const srd_range_t *range = &packet->ranges[i];
        answer_span(current, floor + range->first, floor + range->last, range->verdict);
    }
    if (packet->type != SRD_ACK) {
        current->result->has_read = request->is_read;
        current->result->seen_before = request->body_seen;
        request->body_seen |= packet->body_size > 0;
    }
}

// The count wraps, and one that lies behind is from an ACK that was overtaken. A capture without
// the GRANT does not show where the count stood, so its first ACK only gives the start.
static void take_ce_count(const current_packet_t *current)
{
    srd_context_t *context = current->context;
    uint32_t count = (uint32_t)current->packet->value[SRD_F_CE_COUNT];
    if (!context->has_ce_count) {
        context->has_ce_count = true;
        context->ce_count = context->has_terms ? 0 : count;
    }
    if (count - context->ce_count <= INT32_MAX) {
        current->result->new_marks = count - context->ce_count;
        context->ce_count = count;
    }
}

static void measure_rtt(const current_packet_t *current, const srd_transmission_t *trigger)
{
    uint64_t hold_ns = current->packet->value[SRD_F_HOLD_NS];
    nstime_t hold = {(time_t)(hold_ns / NS_PER_SECOND), (int)(hold_ns % NS_PER_SECOND)};
    nstime_t elapsed;
    nstime_delta(&elapsed, &current->datagram->time, &trigger->time);
    // Coarse or disordered timestamps give no sample rather than a negative one.
    if (nstime_cmp(&elapsed, &hold) < 0) {
        return;
    }
    nstime_delta(&current->result->rtt, &elapsed, &hold);
    current->result->has_rtt = true;
    srd_context_t *context = current->context;
    if (!context->has_min_rtt || nstime_cmp(&current->result->rtt, &context->min_rtt) < 0) {
        context->has_min_rtt = true;
        context->min_rtt = current->result->rtt;
    }
}

// A transmission that arrived makes every later one spurious.
static void note_arrival(const current_packet_t *current, srd_transmission_t *trigger)
{
    srd_request_t *request = current->request;
    if (request->first_arrival != NULL && request->first_arrival->number <= trigger->number) {
        return;
    }
    request->first_arrival = trigger;
    for (srd_transmission_t *later = request->latest; later != trigger; later = later->earlier) {
        if (later->frame != 0 && !later->spurious) {
            later->spurious = true;
            later->spurious_shown_in = current->datagram->frame;
            current->result->spurious_frame = later->frame;
            current->result->newly_spurious++;
        }
    }
}

static void follow_reply(const current_packet_t *current, srd_transmission_t *trigger)
{
    srd_analysis_t *result = current->result;
    uint64_t token = current->packet->value[SRD_F_TOKEN];
    current->context->has_replies = true;
    result->trigger_frame = trigger->frame;
    result->has_port = trigger->frame != 0;
    result->port = trigger->port;
    if (trigger->reply_frame == 0) {
        trigger->reply_frame = current->datagram->frame;
        trigger->reply_token = token;
        if (trigger->frame != 0) {
            measure_rtt(current, trigger);
        }
    } else if (trigger->reply_token == token) {
        result->duplicate_of = trigger->reply_frame;
    }
    if (srd_is_expired(current->packet)) {
        if (trigger->expired_in == 0) {
            trigger->expired_in = current->datagram->frame;
        }
        return;
    }
    note_arrival(current, trigger);

    // The reply to a duplicate may have ranges that the first one lacked.
    if (current->packet->type == SRD_GRANT) {
        answer(current, current->request, SRD_ACCEPTED);
    } else {
        take_verdicts(current);
    }
    if (srd_has(current->packet, SRD_F_CE_COUNT)) {
        take_ce_count(current);
    }
}

// A stateless requester does not send its floor, but no window lets that lie further back.
static uint64_t floor_of(const srd_packet_t *data)
{
    uint64_t psn = data->value[SRD_F_PSN];
    return psn - (srd_is_stateless(data) ? MIN(psn, SRD_MAX_WINDOW) : data->value[SRD_F_LAG]);
}

static void follow(current_packet_t *current)
{
    const srd_packet_t *packet = current->packet;
    if (packet->type == SRD_RESET) {
        if (current->context->reset_frame == 0) {
            current->context->reset_frame = current->datagram->frame;
        }
        srd_flight_clear(current->context);
        return;
    }
    if (!srd_has(packet, SRD_F_ATTEMPT)) {
        return; // Nothing in a CLOCK says which PROBE it answers.
    }
    if (srd_is_data(packet)) {
        srd_flight_raise_floor(current->context, floor_of(packet));
    }
    if (srd_has(packet, SRD_F_NONCE)) {
        current->request = srd_opening_of(current->context, packet->value[SRD_F_NONCE]);
    } else {
        current->request = srd_request_of(current->context, packet->value[SRD_F_PSN]);
    }
    srd_transmission_t *transmission = ensure_transmission(current);
    current->result->request = current->request;
    current->result->transmission = transmission;
    if (srd_is_request(packet)) {
        follow_request(current, transmission);
    } else {
        follow_reply(current, transmission);
    }
    srd_loss_update(current->context, current->request, &current->result->loss_changes);
    current->result->bytes_in_flight = current->context->bytes_in_flight;
}

srd_analysis_t *srd_analyse(tvbuff_t *tvb, const srd_datagram_t *datagram,
                            const srd_packet_t *packet, bool follow_psns)
{
    current_packet_t current = {
        .datagram = datagram,
        .packet = packet,
        .context = srd_context_of(datagram, packet),
        .result = wmem_new0(wmem_file_scope(), srd_analysis_t),
    };
    choose_base(current.context, packet);
    current.result->type = packet->type;
    current.result->context = current.context;
    if (follow_psns && srd_has(packet, SRD_F_CLOCK)) {
        current.result->leases_ended =
            srd_lease_note_clock(current.context, packet->value[SRD_F_CLOCK], datagram->frame);
    }
    if (follow_psns) {
        follow(&current);
        current.result->violations =
            srd_check_in_context(tvb, packet, current.context, current.request, current.result);
    }
    current.result->extensions = srd_usable_extensions(packet, current.context, current.request);
    return current.result;
}
