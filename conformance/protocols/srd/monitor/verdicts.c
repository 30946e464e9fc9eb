#include "verdicts.h"

#include "common/text.h"
#include "counters.h"
#include "deliveries.h"
#include "prediction.h"

#define PSN(context, psn) (wire_psn_name(psn, (context)->grant.f[F_PSN]).text)

/* One copy of a packet, kept for as long as it may be answered. */
struct arrival {
    uint64_t at;
    uint64_t frame;
    uint64_t path;
    uint64_t attempt;
    uint64_t extent;
    struct prediction prediction; /* for a READ */
    const char *rule;             /* that requires an answer */
    uint64_t least_marks;         /* that the ce_count of its own ACK includes */
    bool is_marked;               /* with CE, in a context with ECN echo */
    bool needs_own_ack;
    bool is_read;
    bool needs_answer;
    bool was_trigger; /* a reply has echoed its path and attempt */
};

/* What has arrived under one PSN, and what the host has said of it. */
struct psn_state {
    uint64_t psn;
    GArray *arrivals;
    struct reply_run reply_run;
    /* The rest is for the first SEND or WRITE under this PSN. */
    bool has_message;
    struct message *message;
    struct prediction prediction;
    uint64_t verdict; /* NEVER until it is shown */
    uint64_t shown_at;
    uint64_t shown_frame;
    uint64_t
        run; /* this many PSNs from this one on are known to have been shown with its verdict */
    bool is_listed;  /* among its context's duplicates */
    bool was_served; /* to a READ */
};

static void free_psn_state(void *pointer)
{
    struct psn_state *state = pointer;

    g_array_unref(state->arrivals);
    g_free(state);
}

static struct psn_state *find_psn_state(const struct inbound_context *context, uint64_t psn)
{
    return context->psns ? g_hash_table_lookup(context->psns, &psn) : NULL;
}

static struct psn_state *get_psn_state(struct inbound_context *context, uint64_t psn)
{
    struct psn_state *state = find_psn_state(context, psn);

    if (state)
        return state;
    if (!context->psns)
        context->psns = g_hash_table_new_full(g_int64_hash, g_int64_equal, free_psn_state, NULL);
    state = g_new0(struct psn_state, 1);
    state->psn = psn;
    state->verdict = NEVER;
    state->arrivals = g_array_sized_new(false, false, sizeof(struct arrival), 1);
    g_hash_table_add(context->psns, state);
    g_queue_push_tail(&context->arrival_order, state);
    return state;
}

static void raise_known_floor(void *owner, void *subject, uint64_t floor)
{
    struct inbound_context *context = subject;

    (void)owner;
    context->known_floor = MAX(context->known_floor, floor);
}

static void raise_required_floor(void *owner, void *subject, uint64_t floor)
{
    struct inbound_context *context = subject;
    struct psn_state *state;

    context->required_floor = MAX(context->required_floor, floor);
    while ((state = g_queue_peek_head(&context->arrival_order)) && state->psn < floor &&
           state->arrivals->len == 0 && !state->is_listed) {
        prediction_drop(owner, &state->prediction);
        deliveries_release(owner, state->message);
        g_queue_pop_head(&context->arrival_order);
        g_hash_table_remove(context->psns, state);
    }
}

/* The PSN's oldest arrival can no longer be answered in time. */
static void check_answered(void *owner, void *subject, uint64_t psn)
{
    struct host_state *host = owner;
    struct inbound_context *context = subject;
    struct psn_state *state = find_psn_state(context, psn);
    struct arrival *arrival = AT(state->arrivals, struct arrival, 0);

    host->checker.frame = arrival->frame;
    CHECK(&host->checker, arrival->rule, !arrival->needs_answer || psn < context->floor,
          "had sent no %s for PSN %s, which arrived at %s",
          arrival->is_read ? "RESPONSE" : "verdict", PSN(context, psn), TIME(arrival->at));
    if (arrival->needs_own_ack)
        CHECK(&host->checker, "SRD-ECN-6", arrival->was_trigger || psn < context->floor,
              "had sent no ACK that names PSN %s, which arrived with a mark at %s",
              PSN(context, psn), TIME(arrival->at));
    host->checker.frame = 0;
    g_array_remove_index(state->arrivals, 0);
    if (state->is_listed && state->arrivals->len == 0) {
        g_queue_remove(&context->duplicates, state);
        state->is_listed = false;
    }
}

static bool has_ecn(const struct inbound_context *context)
{
    return wire_extensions(&context->grant) & EXTENSION_ECN;
}

/* A packet that arrived a moment later may have raised the floor first. */
static void raise_known_marks(void *owner, void *subject, uint64_t psn)
{
    struct inbound_context *context = subject;

    (void)owner;
    context->known_marks += psn >= context->floor;
}

static void note_mark(struct host_state *host, struct inbound_context *context,
                      const struct host_packet *data, struct arrival *arrival)
{
    arrival->is_marked = has_ecn(context) && data->ecn == ECN_CE;
    arrival->least_marks = context->known_marks + arrival->is_marked;
    if (!arrival->is_marked || arrival->is_read)
        return;
    context->marks++;
    arrival->needs_own_ack = arrival->needs_answer;
    if (arrival->needs_answer)
        host_set_deadline(host, host->checker.now, raise_known_marks, context,
                          data->packet.f[F_PSN]);
}

static void note_arrival(struct host_state *host, struct inbound_context *context,
                         const struct host_packet *data, bool needs_answer)
{
    const uint64_t *f = data->packet.f;
    struct psn_state *state = get_psn_state(context, f[F_PSN]);
    struct arrival arrival = {
        .at = host->checker.now,
        .frame = host->checker.frame,
        .path = f[F_PATH],
        .attempt = f[F_ATTEMPT],
        .extent = f[F_EXTENT],
        .is_read = data->packet.type == WIRE_READ,
        .needs_answer = needs_answer,
    };

    arrival.rule = arrival.is_read ? "SRD-RDMA-7" : "SRD-ACK-1";
    if (data->allowing_rule) {
        checker_count(&host->checker, arrival.rule, VISIBLE_PACKETS);
        arrival.rule = data->allowing_rule;
    }
    if (arrival.is_read) {
        arrival.prediction = prediction_make(host, data, &context->grant);
    } else if (!state->has_message) {
        state->has_message = true;
        state->prediction = prediction_make(host, data, &context->grant);
        state->message = deliveries_expect(host, data);
    } else if (state->verdict != WIRE_ACCEPTED && state->verdict != NEVER) {
        deliveries_forbid(host, data, "SRD-ACK-2");
    } else if (state->verdict == NEVER && !deliveries_was_delivered(state->message)) {
        /* If this copy has other content, to deliver it is no duplicate, but skips the first. */
        deliveries_allow_other(host, data, state->message);
    } else {
        deliveries_forbid(host, data, "SRD-RCV-3");
    }
    if (!arrival.is_read && state->verdict != NEVER && !state->is_listed) {
        g_queue_push_tail(&context->duplicates, state);
        state->is_listed = true;
    }
    note_mark(host, context, data, &arrival);
    g_array_append_val(state->arrivals, arrival);
    host_set_deadline(host, host->checker.now + host->timers.ack_delay, check_answered, context,
                      state->psn);
}

static bool is_beyond_window(const struct inbound_context *context, uint64_t psn)
{
    return psn >= context->floor + context->grant.f[F_WINDOW];
}

void verdicts_on_data(struct host_state *host, const struct host_packet *data)
{
    bool must_exist = false;
    struct inbound_context *context = receiver_context_of_data(host, data, &must_exist);
    uint64_t psn = data->packet.f[F_PSN];
    uint64_t floor = data->packet.f[F_FLOOR];

    if (!context)
        return;
    bool is_sure = !packet_may_be_lost(host, context, data);

    context->floor = MAX(context->floor, floor);
    if (is_sure && floor > context->sure_floor) {
        context->sure_floor = floor;
        host_set_deadline(host, host->checker.now, raise_known_floor, context, floor);
        host_set_deadline(host, host->checker.now + host->timers.ack_delay, raise_required_floor,
                          context, floor);
    }
    if (psn < context->known_floor || is_beyond_window(context, psn)) {
        checker_count(&host->checker, "SRD-RCV-2", VISIBLE_PACKETS);
        host_should_ignore(host, "SRD-RCV-2");
        counters_settle(host, RX_DROPS, must_exist && is_sure, true);
        deliveries_forbid(host, data, "SRD-RCV-2");
        return;
    }
    bool needs_answer = must_exist && is_sure && psn >= context->floor &&
                        psn < context->sure_floor + context->grant.f[F_WINDOW];

    if (needs_answer)
        receiver_on_use(context, host->checker.now);
    note_arrival(host, context, data, needs_answer);
}

static void check_verdict(struct host_state *host, struct inbound_context *context,
                          struct psn_state *state, uint64_t verdict)
{
    for (guint i = 0; i < state->arrivals->len; i++) {
        struct arrival *arrival = AT(state->arrivals, struct arrival, i);

        arrival->needs_answer &= arrival->is_read;
    }
    if (state->verdict == NEVER) {
        state->verdict = verdict;
        state->shown_at = host->checker.now;
        state->shown_frame = host->checker.frame;
        state->run = 1;
        counters_settle(host, RX_DROPS, verdict == WIRE_ACCEPTED, false);
        deliveries_on_verdict(host, state->message, verdict, state->prediction.at);
        prediction_check(host, &state->prediction, verdict, (struct srdlab_bytes){0},
                         PSN(context, state->psn));
        return;
    }
    if (state->verdict != WIRE_ACCEPTED)
        CHECK(&host->checker, "SRD-ACK-3", verdict != WIRE_ACCEPTED,
              "acknowledged PSN %s, which it had rejected (%s) at %s, frame %" PRIu64,
              PSN(context, state->psn), VERDICT(state->verdict), TIME(state->shown_at),
              state->shown_frame);
    CHECK(&host->checker, "SRD-ACK-2", verdict == state->verdict,
          "changed the verdict of PSN %s from %s to %s", PSN(context, state->psn),
          VERDICT(state->verdict), VERDICT(verdict));
}

/* The first PSN from that one on that has not been shown with that verdict. It shortens the way for
 * the next search, so that a range costs no time for the PSNs that earlier ACKs have covered. */
static uint64_t end_of_run(const struct inbound_context *context, uint64_t from, uint64_t verdict)
{
    uint64_t end = from;
    struct psn_state *state;

    while ((state = find_psn_state(context, end)) && state->verdict == verdict)
        end += state->run;
    while (from < end) {
        state = find_psn_state(context, from);
        from += state->run;
        state->run = end - state->psn;
    }
    return end;
}

/* The runs that check_range passes over may answer a duplicate too. */
static void check_duplicates(struct host_state *host, struct inbound_context *context,
                             const struct wire_packet *ack)
{
    for (GList *link = context->duplicates.head, *next; link; link = next) {
        struct psn_state *state = link->data;
        uint64_t verdict;

        next = link->next;
        if (!wire_verdict_for(ack, state->psn, &verdict))
            continue;
        check_verdict(host, context, state, verdict);
        g_queue_delete_link(&context->duplicates, link);
        state->is_listed = false;
    }
}

static void check_range(struct host_state *host, struct inbound_context *context,
                        struct wire_range range)
{
    uint64_t unchanged = range.last - range.first + 1;

    for (uint64_t psn = end_of_run(context, range.first, range.verdict); psn <= range.last;
         psn = end_of_run(context, psn + 1, range.verdict)) {
        struct psn_state *state = find_psn_state(context, psn);

        if (!state || !state->has_message) {
            CHECK(&host->checker, "SRD-ACK-4", false,
                  "showed PSN %s as %s, and no SEND or WRITE with it had arrived",
                  PSN(context, psn), VERDICT(range.verdict));
            return;
        }
        check_verdict(host, context, state, range.verdict);
        unchanged--;
    }
    checker_count_many(&host->checker, "SRD-ACK-2", unchanged);
    checker_count_many(&host->checker, "SRD-ACK-3", range.verdict == WIRE_ACCEPTED ? 0 : unchanged);
    checker_count(&host->checker, "SRD-ACK-4", VISIBLE_PACKETS);
}

/* Among equal copies, the one that the reply's hold time and its flag MARKED suit. */
static struct arrival *find_trigger(const struct host_state *host, const struct psn_state *state,
                                    const struct wire_packet *reply)
{
    uint64_t hold = reply->f[F_HOLD_NS];
    bool is_marked = reply->f[F_FLAGS] & WIRE_MARKED;
    struct arrival *found = NULL;

    for (guint i = 0; state && i < state->arrivals->len; i++) {
        struct arrival *arrival = AT(state->arrivals, struct arrival, i);

        if (arrival->was_trigger || arrival->is_read != (reply->type == WIRE_RESPONSE) ||
            arrival->path != reply->f[F_PATH] || arrival->attempt != reply->f[F_ATTEMPT])
            continue;
        if (host_hold_fits(host, arrival->at, hold) && arrival->is_marked == is_marked)
            return arrival;
        if (!found || !host_hold_fits(host, found->at, hold))
            found = arrival;
    }
    return found;
}

/* ACKs that leave within its slack of each other may be seen in either order. */
static void check_floor(struct host_state *host, struct inbound_context *context, uint64_t floor)
{
    if (host->slack == 0 || host_must_know(host, context->newer_floor_at))
        context->shown_floor = MAX(context->shown_floor, context->newer_floor);
    uint64_t least = MAX(context->required_floor, context->shown_floor);

    CHECK(&host->checker, "SRD-RCV-1", floor >= least && floor <= context->floor,
          "showed its floor as %s, and the packets that it got put it at %s", PSN(context, floor),
          PSN(context, context->floor));
    if (context->newer_floor <= context->shown_floor) {
        context->newer_floor = floor;
        context->newer_floor_at = host->checker.now;
    }
}

static void check_response(struct host_state *host, const struct inbound_context *context,
                           struct psn_state *state, struct arrival *read,
                           const struct wire_packet *response)
{
    read->needs_answer = false;
    prediction_check(host, &read->prediction, response->f[F_VERDICT], response->body,
                     PSN(context, response->f[F_PSN]));
    /* The spec does not say whether bytes that are served again count again. */
    if (!state->was_served || response->f[F_VERDICT] != WIRE_ACCEPTED)
        counters_settle(host, RDMA_READ_RESP_BYTES, read->extent,
                        response->f[F_VERDICT] == WIRE_ACCEPTED);
    if (!state->was_served && response->f[F_VERDICT] == WIRE_ACCEPTED)
        counters_settle(host, RX_DROPS, 1, false);
    state->was_served |= response->f[F_VERDICT] == WIRE_ACCEPTED;
    if (response->f[F_VERDICT] == WIRE_ACCEPTED)
        CHECK(&host->checker, "SRD-RDMA-7", response->body.size == read->extent,
              "answered PSN %s, a READ of %" PRIu64 " bytes, with %zu",
              PSN(context, response->f[F_PSN]), read->extent, response->body.size);
}

static void check_echo(struct host_state *host, const struct inbound_context *context,
                       const struct arrival *trigger, const struct wire_packet *reply)
{
    const uint64_t *f = reply->f;

    CHECK(&host->checker, "SRD-ECN-3", trigger->is_marked == ((f[F_FLAGS] & WIRE_MARKED) != 0),
          "%s MARKED for PSN %s, which arrived %s CE in frame %" PRIu64,
          trigger->is_marked ? "did not set" : "set", PSN(context, f[F_PSN]),
          trigger->is_marked ? "with" : "without", trigger->frame);
    if (trigger->needs_own_ack)
        CHECK(&host->checker, "SRD-ECN-6", !host_must_know(host, trigger->at),
              "held the ACK of the marked PSN %s for %s", PSN(context, f[F_PSN]),
              TIME(host->checker.now - trigger->at));
    if (f[F_FLAGS] & WIRE_COUNTED)
        CHECK(&host->checker, "SRD-ECN-5",
              (uint32_t)(f[F_CE_COUNT] - trigger->least_marks) <=
                  context->marks - trigger->least_marks,
              "counted %" PRIu64 " marks in its ACK for PSN %s; %" PRIu64
              " had come with or before that packet, and %" PRIu64 " in all",
              f[F_CE_COUNT], PSN(context, f[F_PSN]), trigger->least_marks, context->marks);
}

void verdicts_sent(struct host_state *host, const struct host_packet *reply)
{
    const struct wire_packet *packet = &reply->packet;
    struct inbound_context *context = receiver_context_of_reply(host, reply);

    if (!context)
        return;
    uint64_t psn = packet->f[F_PSN];
    struct psn_state *state = find_psn_state(context, psn);
    struct arrival *trigger = find_trigger(host, state, packet);

    if (!CHECK(&host->checker, trigger ? "SRD-ACK-5" : host_rule_to_cite(host, "SRD-ACK-5"),
               trigger,
               "answered PSN %s, path label %" PRIu64 ", attempt %" PRIu64
               ", and no such transmission awaited an answer",
               PSN(context, psn), packet->f[F_PATH], packet->f[F_ATTEMPT]))
        return;
    trigger->was_trigger = true;
    receiver_on_use(context, trigger->at);
    receiver_check_reply_port(host, &state->reply_run, reply, packet->f[F_ATTEMPT]);
    CHECK(&host->checker, "SRD-ACK-6", host_hold_fits(host, trigger->at, packet->f[F_HOLD_NS]),
          "said that it held PSN %s for %s, and held it for %s", PSN(context, psn),
          TIME(packet->f[F_HOLD_NS]), TIME(host->checker.now - trigger->at));
    if (has_ecn(context))
        check_echo(host, context, trigger, packet);
    if (packet->type == WIRE_RESPONSE) {
        check_response(host, context, state, trigger, packet);
        return;
    }
    check_floor(host, context, packet->f[F_FLOOR]);
    check_verdict(host, context, state, packet->f[F_VERDICT]);
    for (size_t i = 0; i < wire_range_count(packet); i++)
        check_range(host, context, wire_range_at(packet, i));
    check_duplicates(host, context, packet);
}
