/* Updates a context's records, metrics and stalls with each of its packets. */
#include "internal.h"

static struct position position_of(const struct observation *observation)
{
    return (struct position){observation->time, observation->frame};
}

/* When it was first seen, or else now. */
static struct position waiting_since(const struct psn_record *record,
                                     const struct observation *observation)
{
    return record->count > 0 && record->first.frame > 0
               ? (struct position){record->first.time, record->first.frame}
               : position_of(observation);
}

/* False for a duplicate. */
static bool note_transmission(struct psn_record *record, const struct observation *observation)
{
    const uint64_t *f = observation->packet.f;
    struct transmission *transmission = psn_record_get_attempt(record, f[F_ATTEMPT]);

    if (transmission->frame > 0) {
        if (transmission->path != f[F_PATH] || transmission->port != observation->port ||
            transmission->expires != f[F_EXPIRES]) {
            transmission->is_verified = false;
            return true;
        }
        transmission->copy_delay =
            MIN(transmission->copy_delay, time_since(transmission->time, observation->time));
        observation->context->metrics.counts[COUNT_DUPLICATES]++;
        return false;
    }
    transmission->frame = observation->frame;
    transmission->time = observation->time;
    transmission->port = observation->port;
    transmission->expires = f[F_EXPIRES];
    transmission->lag = (uint16_t)f[F_LAG];
    transmission->path = (uint8_t)f[F_PATH];
    transmission->is_verified = observation->condition == PACKET_WHOLE;
    return true;
}

/* That belongs to one copy, and is no verdict for its PSN (SRD-STL-13). */
static bool is_expired(const struct observation *reply)
{
    return reply->packet.type == WIRE_STATELESS_REPLY && reply->packet.f[F_VERDICT] == WIRE_EXPIRED;
}

static void note_trigger(struct flow_tracker *tracker, struct psn_record *record,
                         const struct observation *reply)
{
    const uint64_t *f = reply->packet.f;
    struct transmission *trigger = psn_record_get_attempt(record, f[F_ATTEMPT]);
    uint16_t port = reply->condition == PACKET_WHOLE ? reply->port : 0;

    trigger->reply_port = !trigger->is_answered || trigger->reply_port == port ? port : 0;
    if (!trigger->is_answered && trigger->frame > 0) {
        trigger->round_trip = time_since(trigger->time + f[F_HOLD_NS], reply->time);
        time_stats_add(&reply->context->metrics.round_trips, trigger->round_trip);
        reply->context->detector.round_trip = reply->context->metrics.round_trips.least;
        histogram_add(&tracker->round_trips, trigger->round_trip);
        if (reply->context->timeline)
            time_stats_add(&timeline_at(reply->context->timeline, reply->time)->round_trips,
                           trigger->round_trip);
    }
    trigger->is_answered = true;
    if (is_expired(reply))
        return;
    record->arrived_attempt =
        record->verdict_frame ? MIN(record->arrived_attempt, trigger->attempt) : trigger->attempt;
}

static void count_accepted(struct context *context, uint64_t bytes, uint64_t now)
{
    context->metrics.accepted_bytes += bytes;
    if (context->timeline)
        timeline_at(context->timeline, now)->accepted_bytes += bytes;
}

static void note_landing(struct psn_record *record, const struct observation *reply)
{
    struct context *context = reply->context;
    struct interval *interval =
        context->timeline ? timeline_at(context->timeline, reply->time) : NULL;

    if (record->is_in_flight)
        flight_remove(&context->flight, record->size_in_flight);
    record->is_in_flight = false;
    context->flight.has_met_rnr |= record->verdict == STATUS_RNR;
    if (record->verdict == WIRE_ACCEPTED)
        count_accepted(context, record->size_in_flight, reply->time);
    if (!interval)
        return;
    interval->accepted += record->verdict == WIRE_ACCEPTED;
    interval->rnrs += record->verdict == STATUS_RNR;
}

static void note_verdict(struct flow_tracker *tracker, struct psn_record *record,
                         const struct observation *reply, uint64_t verdict)
{
    if (record->verdict_frame || is_expired(reply))
        return;
    record->verdict = (uint8_t)verdict;
    record->verdict_is_verified =
        reply->condition == PACKET_WHOLE && reply->packet.type == WIRE_ACK;
    record->verdict_frame = reply->frame;
    record->verdict_time = reply->time;
    note_landing(record, reply);
    if (verdict == STATUS_RNR)
        stalls_on_symptom(&reply->context->detector, STALL_RNR, waiting_since(record, reply),
                          position_of(reply));
    else
        stalls_on_progress(&tracker->stalls, &reply->context->detector, reply->context->number,
                           waiting_since(record, reply), position_of(reply));
}

static void on_open(const struct observation *open)
{
    struct context *context = open->context;

    context->metrics.counts[COUNT_OPENS]++;
    context->asking.any |= wire_extensions(&open->packet);
    context->asking.is_stateless |= wire_is_stateless_handshake(&open->packet);
    if (context->asking.frame == 0 && open->condition == PACKET_WHOLE) {
        context->asking.frame = open->frame;
        context->asking.first = wire_extensions(&open->packet);
    }
    if (note_transmission(&context->opening, open) && open->packet.f[F_ATTEMPT] > 0 &&
        context->metrics.counts[COUNT_DATA] + context->metrics.counts[COUNT_REPLIES] == 0)
        stalls_on_symptom(&context->detector, STALL_OPENING, waiting_since(&context->opening, open),
                          position_of(open));
}

static void on_grant(struct flow_tracker *tracker, const struct observation *grant)
{
    struct context *context = grant->context;

    context->granted_at = grant->time;
    if (!context->grant.type) {
        context->grant = grant->packet;
        context->grant.body = (struct srdlab_bytes){0};
        context->grant_frame = grant->frame;
        context->grant_is_verified = grant->condition == PACKET_WHOLE;
    }
    context->extensions |=
        wire_extensions(&grant->packet) &
        (context->asking.any | (context->asking.frame > 0 ? 0 : EXTENSIONS_KNOWN));
    context->is_stateless =
        wire_is_stateless_handshake(&context->grant) && context->extensions & EXTENSION_STATELESS;
    context->grant_is_verified &= wire_grants_are_equal(&context->grant, &grant->packet);
    if (grant->packet.f[F_NONCE] != context->grant.f[F_NONCE])
        return;
    note_trigger(tracker, &context->opening, grant);
    /* That is no progress yet, since the GRANT may never get back. */
    context->opening.verdict_frame = grant->frame;
}

static void note_content(struct psn_record *record, const struct observation *data)
{
    const struct wire_packet *packet = &data->packet;
    struct context *context = data->context;
    uint64_t content = wire_content_digest(packet);

    if (record->content_frame == 0) {
        record->content_frame = data->frame;
        record->content = content;
        record->size = (uint32_t)wire_data_size(packet);
        record->type = (uint8_t)packet->type;
        record->flags = (uint8_t)packet->f[F_FLAGS];
    }
    record->has_two_contents |= content != record->content;
    if (packet->f[F_ATTEMPT] == 0 &&
        (!context->newest.frame || record->psn > context->newest.psn)) {
        context->newest.frame = data->frame;
        context->newest.psn = record->psn;
        context->newest.floor = packet->f[F_FLOOR];
    }
}

static void note_retransmission(const struct psn_record *record, const struct observation *data)
{
    struct context *context = data->context;
    /* If its original is missing and later PSNs are not, it was waiting before they came. */
    bool is_a_hole = record->count == 1 && record->psn < context->highest_psn;

    stalls_on_symptom(&context->detector, STALL_LOSS,
                      is_a_hole ? context->detector.progress : waiting_since(record, data),
                      position_of(data));
}

static void note_departure(struct flow_tracker *tracker, struct psn_record *record,
                           const struct observation *data)
{
    struct context *context = data->context;
    uint64_t packets = context->metrics.counts[COUNT_DATA];

    if (packets == 1 && context->grant.type && record->psn == context_first_psn(context))
        context->way_to_sender = time_since(context->granted_at, data->time);
    if (!context->timeline && packets >= PACKETS_FOR_A_TIMELINE &&
        tracker->timelines < MAX_TIMELINES) {
        tracker->timelines++;
        context->timeline = timeline_new(data->time);
    }
    if (record->has_departed)
        return;
    record->has_departed = true;
    if (record->verdict_frame) {
        /* The capture has the verdict before the packet. */
        if (record->verdict == WIRE_ACCEPTED)
            count_accepted(context, wire_data_size(&data->packet), data->time);
        return;
    }
    record->is_in_flight = true;
    record->size_in_flight = (uint32_t)wire_data_size(&data->packet);
    flight_add(&context->flight, record->size_in_flight);
}

static void on_data(struct flow_tracker *tracker, const struct observation *data)
{
    struct context *context = data->context;
    const uint64_t *f = data->packet.f;
    uint64_t *counts = context->metrics.counts;
    struct psn_record *record = ring_get_psn(tracker, context, f[F_PSN]);
    bool moves_on =
        context->is_stateless ? f[F_PSN] > context->highest_psn : f[F_FLOOR] > context->floor;
    bool only_this_shows_progress = counts[COUNT_REPLIES] == 0 && moves_on;

    if (counts[COUNT_DATA]++ == 0 || only_this_shows_progress)
        stalls_on_progress(&tracker->stalls, &context->detector, context->number,
                           context->detector.current.symptoms > 0 ? context->detector.current.end
                                                                  : position_of(data),
                           position_of(data));
    counts[COUNT_BYTES] += wire_data_size(&data->packet);
    context->floor = MAX(context->floor, f[F_FLOOR]);
    if (!record || !note_transmission(record, data))
        return;
    note_departure(tracker, record, data);
    if (data->condition == PACKET_WHOLE)
        note_content(record, data);
    if (f[F_ATTEMPT] == 0)
        counts[COUNT_REORDERED] += record->psn < context->highest_psn;
    else if (record->verdict_frame == 0)
        note_retransmission(record, data);
    context->highest_psn = MAX(context->highest_psn, record->psn);
}

static void note_ranges(struct flow_tracker *tracker, const struct observation *ack)
{
    struct context *context = ack->context;
    struct wire_range new_ranges[MAX_NEW_RANGES];
    size_t count = runs_new_ranges(context->accepted, &ack->packet, new_ranges);

    for (size_t i = 0; i < count; i++) {
        for (uint64_t psn = new_ranges[i].first; psn <= new_ranges[i].last; psn++) {
            struct psn_record *record = ring_get_psn(tracker, context, psn);

            if (!record || record->verdict_frame)
                continue;
            record->arrived_attempt = record->last_attempt;
            note_verdict(tracker, record, ack, new_ranges[i].verdict);
        }
    }
    if (!context->accepted)
        context->accepted = g_new0(struct runs, 1);
    runs_add(context->accepted, new_ranges, count, ack->packet.f[F_FLOOR]);
}

static void on_answer(struct flow_tracker *tracker, const struct observation *answer)
{
    struct context *context = answer->context;
    const uint64_t *f = answer->packet.f;

    context->metrics.counts[COUNT_REPLIES]++;
    context->metrics.counts[COUNT_ECHOED] += (f[F_FLAGS] & WIRE_MARKED) != 0;
    if (context->metrics.counts[COUNT_DATA] == 0)
        context->floor = MAX(context->floor, answer->packet.type == WIRE_ACK ? f[F_FLOOR] : 0);
    struct psn_record *record = ring_get_psn(tracker, context, f[F_PSN]);

    if (record) {
        note_trigger(tracker, record, answer);
        note_verdict(tracker, record, answer, f[F_VERDICT]);
    }
    if (wire_range_count(&answer->packet) > 0)
        note_ranges(tracker, answer);
}

static void dispatch(struct flow_tracker *tracker, const struct observation *observation)
{
    struct context *context = observation->context;

    switch (observation->packet.type) {
    case WIRE_OPEN:
        on_open(observation);
        break;
    case WIRE_GRANT:
        on_grant(tracker, observation);
        break;
    case WIRE_RESET:
        context->metrics.counts[COUNT_RESETS]++;
        stalls_on_end(&tracker->stalls, &context->detector, context->number);
        break;
    case WIRE_ACK:
    case WIRE_RESPONSE:
    case WIRE_STATELESS_REPLY:
        on_answer(tracker, observation);
        break;
    case WIRE_PROBE:
        context->metrics.counts[COUNT_PROBES]++;
        break;
    case WIRE_CLOCK:
        break;
    default:
        on_data(tracker, observation);
    }
}

void flow_tracker_record(struct flow_tracker *tracker, const struct observation *observation)
{
    struct context *context = observation->context;

    if (!context)
        return;
    if (context->metrics.packets++ == 0) {
        context->first_frame = observation->frame;
        context->first_time = observation->time;
    }
    context->metrics.counts[COUNT_MARKED] += observation->ecn == ECN_CE;
    context->last_frame = observation->frame;
    context->last_time = observation->time;
    if (context->timeline)
        timeline_advance(context->timeline, &context->flight, observation->time);
    ring_note_activity(tracker, context);
    context->most_attempts = MAX(context->most_attempts, (uint8_t)observation->packet.f[F_ATTEMPT]);
    if (wire_is_stateless(observation->packet.type) && !stateless_take(context, observation))
        return;
    dispatch(tracker, observation);
}
