#include "sequence.h"

#include "terms.h"
#include "work.h"
#include "wr.h"

#define PSN(context, psn) (wire_psn_name(psn, (context)->grant.f[F_PSN]).text)

enum {
    FIRST_PSNS_ALLOWED = 256,
    FIRST_BYTES_ALLOWED = 512 << 10,
};

static struct flight *find_flight(const struct outbound *context, uint64_t psn)
{
    return g_hash_table_lookup(context->flights, &psn);
}

static uint64_t resend_by(const struct view *view, const struct outbound *context)
{
    return context->last_sent + 2 * view->timers.rto_max + 4 * context->longest_rtt;
}

static uint64_t give_up_by(const struct view *view, const struct flight *flight)
{
    return flight->first_sent + view->timers.deadline + view->timers.deadline / 4;
}

/* One duty for each context, which sets itself anew while PSNs are unresolved. Without the calls,
 * any of them may have been cancelled. */
static void watch(void *owner, void *subject, uint64_t unused)
{
    struct view *view = owner;
    struct outbound *context = subject;
    const struct flight *oldest = g_queue_peek_head(&context->unresolved);

    (void)unused;
    context->is_watched = false;
    if (!oldest)
        return;
    if (!oldest->wr || oldest->wr->has_twin) {
        view_cannot_check(view, "SRD-SEQ-7");
        return;
    }
    uint64_t resend = resend_by(view, context);
    uint64_t give_up = give_up_by(view, oldest);

    if (!JUDGE(view, "SRD-SEQ-8", view->now < give_up + view->slack,
               "had not given up PSN %s, which it first sent at %s", PSN(context, oldest->psn),
               TIME(oldest->first_sent)))
        return;
    if (!JUDGE(view, "SRD-SEQ-7", view->now < resend + view->slack,
               "had sent nothing since %s, with PSN %s unresolved", TIME(context->last_sent),
               PSN(context, oldest->psn)))
        return;
    context->is_watched = true;
    view_due(view, MIN(resend, give_up), watch, context, 0);
}

static struct flight *add_flight(struct view *view, struct outbound *context,
                                 const struct seen *data)
{
    const struct wire_packet *packet = &data->packet;
    struct flight *flight = g_new0(struct flight, 1);

    flight->psn = context->next_psn++;
    flight->context = context;
    flight->context_link.data = flight;
    flight->wr_link.data = flight;
    flight->type = packet->type;
    flight->digest = wire_content(packet);
    flight->size = wire_data_size(packet);
    flight->dest_qp = packet->f[F_DEST_QP];
    flight->needs_receive_wr = packet->type == WIRE_SEND || packet->f[F_FLAGS] != 0;
    flight->first_sent = view->now;
    flight->resolved_at = NEVER;
    g_hash_table_add(context->flights, flight);
    g_queue_push_tail_link(&context->unresolved, &flight->context_link);
    context->unresolved_bytes += flight->size;
    return flight;
}

static struct flight *judge_new(struct view *view, struct outbound *context,
                                const struct seen *data)
{
    uint64_t psn = data->packet.f[F_PSN];
    uint64_t half_idle = context->grant.f[F_IDLE_MS] * MILLISECOND / 2;

    if (!JUDGE(view, "SRD-SEQ-1", psn == context->next_psn, "sent PSN %s, and the next is %s",
               PSN(context, psn), PSN(context, context->next_psn)))
        return NULL;
    JUDGE(
        view, "SRD-CTX-8", !view_must_know(view, context->answered_sent + half_idle),
        "assigned PSN %s, though its last answered packet left at %s and half the idle time is %s",
        PSN(context, psn), TIME(context->answered_sent), TIME(half_idle));
    struct flight *flight = add_flight(view, context, data);

    work_on_new_flight(view, flight, data);
    if (!context->has_verdict && flight->wr)
        JUDGE(view, "SRD-CC-1",
              context->unresolved.length <= FIRST_PSNS_ALLOWED &&
                  context->unresolved_bytes <= FIRST_BYTES_ALLOWED,
              "had %u PSNs and %" PRIu64 " bytes unresolved before any verdict",
              context->unresolved.length, context->unresolved_bytes);
    if (context->reset_at != NEVER)
        flight_on_reset(view, flight);
    return flight;
}

static struct flight *judge_resent(struct view *view, struct outbound *context,
                                   const struct seen *data)
{
    uint64_t psn = data->packet.f[F_PSN];
    struct flight *flight = find_flight(context, psn);

    if (!JUDGE(view, "SRD-SEQ-6", flight && !view_must_know(view, flight->resolved_at),
               "sent PSN %s again, which was resolved", PSN(context, psn)))
        return NULL;
    JUDGE(view, "SRD-SEQ-2", wire_content(&data->packet) == flight->digest,
          "sent PSN %s again with other content", PSN(context, psn));
    JUDGE(view, "SRD-PATH-4", data->port != flight->port,
          "sent PSN %s again from the same port, %" PRIu64, PSN(context, psn), data->port);
    spray_on_outcome(&context->spray, flight->port, false);
    return flight;
}

static void pass_flight(struct view *view, struct outbound *context, struct flight *flight)
{
    if (flight->resolved_at != NEVER) {
        view_count(view, "SRD-SEQ-3", SIGHT_PACKETS);
    } else if (!flight->wr || flight->wr->has_twin) {
        view_cannot_check(view, "SRD-SEQ-3");
    } else {
        JUDGE(view, view_blame(view, "SRD-SEQ-3"), wr_may_have_failed(view, flight->wr),
              "moved its floor past PSN %s, which is unresolved", PSN(context, flight->psn));
    }
    flight_forget(view, flight);
    g_hash_table_remove(context->flights, flight);
}

static void judge_floor(struct view *view, struct outbound *context, uint64_t floor)
{
    const struct flight *lowest = find_flight(context, floor);

    JUDGE(view, "SRD-SEQ-4", lowest && !view_must_know(view, lowest->resolved_at),
          "gave its floor as %s, which is resolved", PSN(context, floor));
    for (; context->floor < floor; context->floor++)
        pass_flight(view, context, find_flight(context, context->floor));
}

void sequence_sent(struct view *view, const struct seen *data)
{
    const uint64_t *f = data->packet.f;
    struct outbound *context = sender_context_of_data(view, data);

    if (!context ||
        !JUDGE(view, "SRD-CTX-6", !view_must_know(view, context->reset_at),
               "sent %s in a context that was reset at %s", TYPE(data), TIME(context->reset_at)))
        return;
    terms_judge_data(view, &context->grant, &data->packet);
    bool is_new = f[F_PSN] >= context->next_psn || f[F_PSN] < context->grant.f[F_PSN];
    struct flight *flight =
        is_new ? judge_new(view, context, data) : judge_resent(view, context, data);

    if (!flight)
        return;
    JUDGE(view, "SRD-SEQ-2", f[F_ATTEMPT] == (uint8_t)flight->attempts,
          "sent PSN %s with attempt %" PRIu64 " after %" PRIu64 " transmissions",
          PSN(context, flight->psn), f[F_ATTEMPT], flight->attempts);
    flight->attempts++;
    flight->port = data->port;
    context->last_sent = view->now;
    judge_floor(view, context, f[F_FLOOR]);
    spray_on_sent(view, &context->spray, data->port, f[F_LENGTH]);
    silence_on_sent(view, &context->silence);
    if (!context->is_watched)
        watch(view, context, 0);
}

static bool names_only_sent_psns(const struct outbound *context, const struct wire_packet *answer)
{
    size_t ranges = wire_range_count(answer);
    uint64_t psn = answer->f[F_PSN];
    uint64_t floor = answer->type == WIRE_ACK ? answer->f[F_FLOOR] : psn;
    uint64_t highest = ranges > 0 ? wire_range_at(answer, ranges - 1).last : floor;

    return MIN(psn, floor) >= context->grant.f[F_PSN] && MAX(psn, highest) < context->next_psn;
}

static void take_range(struct view *view, struct outbound *context,
                       const struct wire_packet *answer, struct wire_range range)
{
    for (uint64_t psn = MAX(range.first, context->floor); psn <= range.last; psn++) {
        struct flight *flight = find_flight(context, psn);

        if (flight->has_verdict || view_must_know(view, flight->resolved_at))
            continue;
        if ((flight->type == WIRE_READ) != (answer->type == WIRE_RESPONSE)) {
            view_count(view, "SRD-RDMA-8", SIGHT_PACKETS);
            view_should_ignore(view, "SRD-RDMA-8");
            continue;
        }
        context->has_verdict = true;
        context->longest_rtt = MAX(context->longest_rtt, view->now - flight->first_sent);
        spray_on_outcome(&context->spray, flight->port, true);
        flight_on_verdict(view, flight, range.verdict, answer->body);
    }
}

/* NULL if the host must ignore the reply. */
static struct outbound *context_of_reply(struct view *view, const struct seen *reply)
{
    struct outbound *context = sender_find(view, reply);

    if (context && !view_must_know(view, context->reset_at))
        return context;
    view_count(view, "SRD-CTX-5", SIGHT_PACKETS);
    view_should_ignore(view, "SRD-CTX-5");
    return NULL;
}

void sequence_on_answer(struct view *view, const struct seen *answer)
{
    const struct wire_packet *packet = &answer->packet;
    struct outbound *context = context_of_reply(view, answer);
    uint64_t psn = packet->f[F_PSN];

    if (!context)
        return;
    context->silence = (struct silence){0};
    if (!names_only_sent_psns(context, packet)) {
        view_count(view, "SRD-SEQ-9", SIGHT_PACKETS);
        view_should_ignore(view, "SRD-SEQ-9");
        return;
    }
    context->answered_sent = context->last_sent;
    take_range(view, context, packet, (struct wire_range){psn, psn, packet->f[F_VERDICT]});
    for (size_t i = 0; i < wire_range_count(packet); i++)
        take_range(view, context, packet, wire_range_at(packet, i));
    const struct flight *oldest = g_queue_peek_head(&context->unresolved);

    if (oldest && oldest->psn < packet->f[F_FLOOR])
        view_should_ignore(view, "SRD-SEQ-10");
}

void sequence_on_reset(struct view *view, const struct seen *reset)
{
    struct outbound *context = context_of_reply(view, reset);

    if (!context)
        return;
    context->reset_at = MIN(context->reset_at, view->now);
    context->silence = (struct silence){0};
    while (context->unresolved.head)
        flight_on_reset(view, context->unresolved.head->data);
}
