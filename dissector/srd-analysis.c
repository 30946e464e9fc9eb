// SPDX-License-Identifier: GPL-2.0-or-later
#include "srd-analysis.h"

#include "srd-rules.h"

enum {
    ATTEMPT_MODULUS = 256,
    NS_PER_SECOND = 1000000000,
};

// The packet in hand.
typedef struct {
    const srd_datagram_t *datagram;
    const srd_packet_t *packet;
    srd_context_t *context;
    srd_request_t *request;
    srd_analysis_t *result;
} work_t;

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
static srd_transmission_t *need_transmission(const work_t *work)
{
    uint32_t number = number_of(work->request, (uint32_t)work->packet->value[SRD_F_ATTEMPT]);
    srd_transmission_t **link = &work->request->latest;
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

static void note_retransmission(const work_t *work, srd_transmission_t *transmission)
{
    srd_analysis_t *result = work->result;
    const srd_transmission_t *earlier = transmission->earlier;
    result->retransmission = true;
    if (work->request->first != transmission) {
        result->retransmission_of = work->request->first->frame;
    }
    if (earlier != NULL && earlier->frame != 0 && earlier->number + 1 == transmission->number) {
        result->previous = earlier;
    }
    transmission->spurious = is_spurious(work->request, transmission);
    result->spurious = transmission->spurious;
}

static void note_new_psn(const work_t *work)
{
    srd_context_t *context = work->context;
    srd_request_t *request = work->request;
    request->is_read = work->packet->type == SRD_READ;
    request->dest_qp = (uint16_t)work->packet->value[SRD_F_DEST_QP];
    request->src_qp = (uint16_t)work->packet->value[SRD_F_SRC_QP];
    // SRD-RDMA-8: an ACK does not resolve a READ.
    if (!request->is_read && request->answer_frame == 0) {
        srd_psn_set_add(&context->unanswered, request->psn, request->psn);
    }
}

// Retransmissions are late by nature, so only first transmissions count.
static void note_order(const work_t *work)
{
    uint64_t psn = work->request->psn;
    if (psn < work->context->highest_psn) {
        work->result->reorder_distance = work->context->highest_psn - psn;
    } else {
        work->context->highest_psn = psn;
    }
}

static void follow_request(const work_t *work, srd_transmission_t *transmission)
{
    srd_request_t *request = work->request;
    srd_analysis_t *result = work->result;
    bool is_data = srd_is_data(work->packet);
    result->has_port = true;
    result->port = work->datagram->source_port;
    result->seen_before = request->first != NULL;
    result->reset_frame = is_data ? work->context->reset_frame : 0;
    if (transmission->frame != 0) {
        result->duplicate_of = transmission->frame;
        return;
    }
    transmission->frame = work->datagram->frame;
    transmission->time = work->datagram->time;
    transmission->port = work->datagram->source_port;
    transmission->label = (uint8_t)work->packet->value[SRD_F_PATH];
    transmission->verified = srd_is_verified(work->packet);

    if (is_data && request->first == NULL) {
        note_new_psn(work);
    }
    if (request->first == NULL || transmission->number < request->first->number) {
        request->first = transmission;
    }
    if (transmission->number > 0) {
        note_retransmission(work, transmission);
    } else if (is_data) {
        note_order(work);
    }
}

static void answer(const work_t *work, srd_request_t *request, uint8_t verdict)
{
    srd_analysis_t *result = work->result;
    if (request->answer_frame != 0) {
        return;
    }
    request->answer_frame = work->datagram->frame;
    request->answer_time = work->datagram->time;
    request->verdict = verdict;
    result->newly_answered++;
    if (verdict != SRD_ACCEPTED) {
        result->newly_rejected++;
        result->rejection = result->rejection != 0 ? result->rejection : verdict;
    }
}

// Each PSN leaves the set when it is answered, so a range that is repeated costs next to nothing.
static void answer_span(const work_t *work, uint64_t first, uint64_t last, uint8_t verdict)
{
    uint64_t psn = first;
    while (srd_psn_set_find(&work->context->unanswered, psn, last, &psn)) {
        srd_psn_set_remove(&work->context->unanswered, psn);
        answer(work, srd_request_of(work->context, psn), verdict);
    }
}

static void take_verdicts(const work_t *work)
{
    const srd_packet_t *packet = work->packet;
    srd_request_t *request = work->request;
    uint8_t verdict = (uint8_t)packet->value[SRD_F_VERDICT];
    work->result->rejection = verdict;
    // SRD-RDMA-8: a RESPONSE resolves only a READ, and an ACK anything else.
    if (request->first == NULL || request->is_read == (packet->type == SRD_RESPONSE)) {
        srd_psn_set_remove(&work->context->unanswered, request->psn);
        answer(work, request, verdict);
    }
    uint64_t floor = packet->value[SRD_F_FLOOR];
    for (int i = 0; i < packet->range_count; i++) {
        const srd_range_t *range = &packet->ranges[i];
        answer_span(work, floor + range->first, floor + range->last, range->verdict);
    }
    if (packet->type == SRD_RESPONSE) {
        work->result->has_read = request->is_read;
        work->result->seen_before = request->body_seen;
        request->body_seen |= packet->body_size > 0;
    }
}

static void measure_rtt(const work_t *work, const srd_transmission_t *trigger)
{
    uint64_t hold_ns = work->packet->value[SRD_F_HOLD_NS];
    nstime_t hold = {(time_t)(hold_ns / NS_PER_SECOND), (int)(hold_ns % NS_PER_SECOND)};
    nstime_t elapsed;
    nstime_delta(&elapsed, &work->datagram->time, &trigger->time);
    // Coarse or disordered timestamps give no sample rather than a negative one.
    if (nstime_cmp(&elapsed, &hold) >= 0) {
        nstime_delta(&work->result->rtt, &elapsed, &hold);
        work->result->has_rtt = true;
    }
}

// A transmission that arrived makes every later one spurious.
static void note_arrival(const work_t *work, srd_transmission_t *trigger)
{
    srd_request_t *request = work->request;
    if (request->first_arrival != NULL && request->first_arrival->number <= trigger->number) {
        return;
    }
    request->first_arrival = trigger;
    for (srd_transmission_t *later = request->latest; later != trigger; later = later->earlier) {
        if (later->frame != 0 && !later->spurious) {
            later->spurious = true;
            later->spurious_shown_in = work->datagram->frame;
            work->result->spurious_frame = later->frame;
            work->result->newly_spurious++;
        }
    }
}

static void follow_reply(const work_t *work, srd_transmission_t *trigger)
{
    srd_analysis_t *result = work->result;
    uint64_t token = work->packet->value[SRD_F_TOKEN];
    result->trigger_frame = trigger->frame;
    result->has_port = trigger->frame != 0;
    result->port = trigger->port;
    if (trigger->reply_frame == 0) {
        trigger->reply_frame = work->datagram->frame;
        trigger->reply_token = token;
        if (trigger->frame != 0) {
            measure_rtt(work, trigger);
        }
        note_arrival(work, trigger);
    } else if (trigger->reply_token == token) {
        result->duplicate_of = trigger->reply_frame;
    }

    // The reply to a duplicate may have ranges that the first one lacked.
    if (work->packet->type == SRD_GRANT) {
        answer(work, work->request, SRD_ACCEPTED);
    } else {
        take_verdicts(work);
    }
}

static void follow(work_t *work)
{
    const srd_packet_t *packet = work->packet;
    if (packet->type == SRD_RESET) {
        if (work->context->reset_frame == 0) {
            work->context->reset_frame = work->datagram->frame;
        }
        return;
    }
    if (srd_has(packet, SRD_F_NONCE)) {
        work->request = srd_opening_of(work->context, packet->value[SRD_F_NONCE]);
    } else {
        work->request = srd_request_of(work->context, packet->value[SRD_F_PSN]);
    }
    srd_transmission_t *transmission = need_transmission(work);
    work->result->request = work->request;
    work->result->transmission = transmission;
    if (srd_is_request(packet)) {
        follow_request(work, transmission);
    } else {
        follow_reply(work, transmission);
    }
}

srd_analysis_t *srd_analyse(tvbuff_t *tvb, const srd_datagram_t *datagram,
                            const srd_packet_t *packet, bool follow_psns)
{
    work_t work = {
        .datagram = datagram,
        .packet = packet,
        .context = srd_context_of(datagram, packet),
        .result = wmem_new0(wmem_file_scope(), srd_analysis_t),
    };
    choose_base(work.context, packet);
    work.result->type = packet->type;
    work.result->context = work.context;
    if (follow_psns) {
        follow(&work);
        work.result->violations =
            srd_check_in_context(tvb, packet, work.context, work.request, work.result);
    }
    return work.result;
}
