/* What happens within a context. */
#include "internal.h"

static struct moment moment_of(const struct observation *observation)
{
    return (struct moment){observation->time, observation->frame};
}

/* When it was first seen, or else now. */
static struct moment waiting_since(const struct entry *entry, const struct observation *observation)
{
    return entry->count > 0 && entry->first.frame > 0
               ? (struct moment){entry->first.time, entry->first.frame}
               : moment_of(observation);
}

/* False for a duplicate. */
static bool note_transmission(struct entry *entry, const struct observation *observation)
{
    const uint64_t *f = observation->packet.f;
    struct transmission *transmission = entry_get(entry, f[F_ATTEMPT]);

    if (transmission->frame > 0) {
        if (transmission->path != f[F_PATH] || transmission->port != observation->port) {
            transmission->is_sure = false;
            return true;
        }
        transmission->copy_delay =
            MIN(transmission->copy_delay, time_since(transmission->time, observation->time));
        observation->context->figures.counts[COUNT_DUPLICATES]++;
        return false;
    }
    transmission->frame = observation->frame;
    transmission->time = observation->time;
    transmission->port = observation->port;
    transmission->lag = (uint16_t)f[F_LAG];
    transmission->path = (uint8_t)f[F_PATH];
    transmission->is_sure = observation->condition == PACKET_WHOLE;
    return true;
}

static void note_trigger(struct flow_tracker *tracker, struct entry *entry,
                         const struct observation *reply)
{
    const uint64_t *f = reply->packet.f;
    struct transmission *trigger = entry_get(entry, f[F_ATTEMPT]);
    uint16_t port = reply->condition == PACKET_WHOLE ? reply->port : 0;

    trigger->reply_port = !trigger->is_answered || trigger->reply_port == port ? port : 0;
    if (!trigger->is_answered && trigger->frame > 0) {
        trigger->round_trip = time_since(trigger->time + f[F_HOLD_NS], reply->time);
        spread_add(&reply->context->figures.round_trips, trigger->round_trip);
        reply->context->watch.round_trip = reply->context->figures.round_trips.least;
        histogram_add(&tracker->round_trips, trigger->round_trip);
    }
    trigger->is_answered = true;
    entry->arrived_attempt =
        entry->verdict_frame ? MIN(entry->arrived_attempt, trigger->attempt) : trigger->attempt;
}

static void note_verdict(struct flow_tracker *tracker, struct entry *entry,
                         const struct observation *reply, uint64_t verdict)
{
    if (entry->verdict_frame)
        return;
    entry->verdict = (uint8_t)verdict;
    entry->verdict_is_binding = reply->condition == PACKET_WHOLE && reply->packet.type == WIRE_ACK;
    entry->verdict_frame = reply->frame;
    entry->verdict_time = reply->time;
    if (verdict == STATUS_RNR)
        stalls_on_trouble(&reply->context->watch, STALL_RNR, waiting_since(entry, reply),
                          moment_of(reply));
    else
        stalls_on_progress(&tracker->stalls, &reply->context->watch, reply->context->number,
                           waiting_since(entry, reply), moment_of(reply));
}

static void on_open(const struct observation *open)
{
    struct context *context = open->context;

    context->figures.counts[COUNT_OPENS]++;
    if (note_transmission(&context->opening, open) && open->packet.f[F_ATTEMPT] > 0 &&
        context->figures.counts[COUNT_DATA] + context->figures.counts[COUNT_REPLIES] == 0)
        stalls_on_trouble(&context->watch, STALL_OPENING, waiting_since(&context->opening, open),
                          moment_of(open));
}

static void on_grant(struct flow_tracker *tracker, const struct observation *grant)
{
    struct context *context = grant->context;

    if (!context->grant.type) {
        context->grant = grant->packet;
        context->grant.body = (struct srdlab_bytes){0};
        context->grant_frame = grant->frame;
        context->grant_is_sure = grant->condition == PACKET_WHOLE;
    }
    context->grant_is_sure &= wire_terms_are_equal(&context->grant, &grant->packet);
    if (grant->packet.f[F_NONCE] != context->grant.f[F_NONCE])
        return;
    note_trigger(tracker, &context->opening, grant);
    /* That is no progress yet, since the GRANT may never get back. */
    context->opening.verdict_frame = grant->frame;
}

static void note_content(struct entry *entry, const struct observation *data)
{
    const struct wire_packet *packet = &data->packet;
    struct context *context = data->context;
    uint64_t content = wire_content(packet);

    if (entry->content_frame == 0) {
        entry->content_frame = data->frame;
        entry->content = content;
        entry->size = (uint32_t)wire_data_size(packet);
        entry->type = (uint8_t)packet->type;
        entry->flags = (uint8_t)packet->f[F_FLAGS];
    }
    entry->has_two_contents |= content != entry->content;
    if (packet->f[F_ATTEMPT] == 0 && (!context->newest.frame || entry->psn > context->newest.psn)) {
        context->newest.frame = data->frame;
        context->newest.psn = entry->psn;
        context->newest.floor = packet->f[F_FLOOR];
    }
}

static void note_retransmission(const struct entry *entry, const struct observation *data)
{
    struct context *context = data->context;
    /* If its original is missing and later PSNs are not, it was waiting before they came. */
    bool is_a_hole = entry->count == 1 && entry->psn < context->highest_psn;

    stalls_on_trouble(&context->watch, STALL_LOSS,
                      is_a_hole ? context->watch.progress : waiting_since(entry, data),
                      moment_of(data));
}

static void on_data(struct flow_tracker *tracker, const struct observation *data)
{
    struct context *context = data->context;
    const uint64_t *f = data->packet.f;
    uint64_t *counts = context->figures.counts;
    struct entry *entry = books_entry(tracker, context, f[F_PSN]);
    bool floor_is_the_only_news = counts[COUNT_REPLIES] == 0 && f[F_FLOOR] > context->floor;

    if (counts[COUNT_DATA]++ == 0 || floor_is_the_only_news)
        stalls_on_progress(&tracker->stalls, &context->watch, context->number,
                           context->watch.trouble.signs > 0 ? context->watch.trouble.end
                                                            : moment_of(data),
                           moment_of(data));
    counts[COUNT_BYTES] += wire_data_size(&data->packet);
    context->floor = MAX(context->floor, f[F_FLOOR]);
    if (!entry || !note_transmission(entry, data))
        return;
    if (data->condition == PACKET_WHOLE)
        note_content(entry, data);
    if (f[F_ATTEMPT] == 0)
        counts[COUNT_REORDERED] += entry->psn < context->highest_psn;
    else if (entry->verdict_frame == 0)
        note_retransmission(entry, data);
    context->highest_psn = MAX(context->highest_psn, entry->psn);
}

static void note_ranges(struct flow_tracker *tracker, const struct observation *ack)
{
    struct context *context = ack->context;
    struct wire_range fresh[MAX_FRESH_RANGES];
    size_t count = runs_fresh(context->accepted, &ack->packet, fresh);

    for (size_t i = 0; i < count; i++) {
        for (uint64_t psn = fresh[i].first; psn <= fresh[i].last; psn++) {
            struct entry *entry = books_entry(tracker, context, psn);

            if (!entry || entry->verdict_frame)
                continue;
            entry->arrived_attempt = entry->last_attempt;
            note_verdict(tracker, entry, ack, fresh[i].verdict);
        }
    }
    if (!context->accepted)
        context->accepted = g_new0(struct runs, 1);
    runs_add(context->accepted, fresh, count, ack->packet.f[F_FLOOR]);
}

static void on_answer(struct flow_tracker *tracker, const struct observation *answer)
{
    struct context *context = answer->context;
    const uint64_t *f = answer->packet.f;

    context->figures.counts[COUNT_REPLIES]++;
    if (context->figures.counts[COUNT_DATA] == 0)
        context->floor = MAX(context->floor, answer->packet.type == WIRE_ACK ? f[F_FLOOR] : 0);
    struct entry *entry = books_entry(tracker, context, f[F_PSN]);

    if (entry) {
        note_trigger(tracker, entry, answer);
        note_verdict(tracker, entry, answer, f[F_VERDICT]);
    }
    if (wire_range_count(&answer->packet) > 0)
        note_ranges(tracker, answer);
}

void flow_tracker_record(struct flow_tracker *tracker, const struct observation *observation)
{
    struct context *context = observation->context;

    if (!context)
        return;
    if (context->figures.packets++ == 0) {
        context->first_frame = observation->frame;
        context->first_time = observation->time;
    }
    context->last_frame = observation->frame;
    context->last_time = observation->time;
    books_note_busy(tracker, context);
    context->most_attempts = MAX(context->most_attempts, (uint8_t)observation->packet.f[F_ATTEMPT]);
    switch (observation->packet.type) {
    case WIRE_OPEN:
        on_open(observation);
        break;
    case WIRE_GRANT:
        on_grant(tracker, observation);
        break;
    case WIRE_RESET:
        context->figures.counts[COUNT_RESETS]++;
        stalls_on_end(&tracker->stalls, &context->watch, context->number);
        break;
    case WIRE_ACK:
    case WIRE_RESPONSE:
        on_answer(tracker, observation);
        break;
    default:
        on_data(tracker, observation);
    }
}
