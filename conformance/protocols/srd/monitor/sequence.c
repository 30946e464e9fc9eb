#include "sequence.h"

#include "counters.h"
#include "packet_checks.h"
#include "packet_name.h"
#include "progress.h"
#include "wr.h"
#include "wr_packets.h"

#define PSN(context, psn) (wire_psn_name(psn, (context)->grant.f[F_PSN]).text)

enum {
    FIRST_PSNS_ALLOWED = 256,
    FIRST_BYTES_ALLOWED = 512 << 10,
};

static struct sent_packet *find_sent_packet(const struct outbound_context *context, uint64_t psn)
{
    return g_hash_table_lookup(context->sent_packets, &psn);
}

static uint64_t give_up_by(const struct host_state *host, const struct sent_packet *sent)
{
    return sent->first_sent + host->timers.deadline + host->timers.deadline / 4;
}

/* Each context has one such deadline, which renews itself while PSNs are unresolved. A PSN whose WR
 * is unknown may have been cancelled, so nothing can be required of it. */
static void check_progress(void *owner, void *subject, uint64_t unused)
{
    struct host_state *host = owner;
    struct outbound_context *context = subject;
    const struct sent_packet *oldest = g_queue_peek_head(&context->unresolved);

    (void)unused;
    context->has_deadline = false;
    if (!oldest)
        return;
    if (!oldest->wr || oldest->wr->is_ambiguous) {
        checker_cannot_check(&host->checker, "SRD-SEQ-7");
        return;
    }
    uint64_t resend = sender_transmit_by(host, context);
    uint64_t give_up = give_up_by(host, oldest);

    if (!CHECK(&host->checker, "SRD-SEQ-8", host->checker.now < give_up + host->slack,
               "had not given up PSN %s, which it first sent at %s", PSN(context, oldest->psn),
               TIME(oldest->first_sent)))
        return;
    if (!CHECK(&host->checker, "SRD-SEQ-7", host->checker.now < resend + host->slack,
               "had sent nothing since %s, with PSN %s unresolved", TIME(context->last_sent),
               PSN(context, oldest->psn)))
        return;
    context->has_deadline = true;
    host_set_deadline(host, MIN(resend, give_up), check_progress, context, 0);
}

static struct sent_packet *add_sent_packet(struct host_state *host,
                                           struct outbound_context *context,
                                           const struct host_packet *data)
{
    const struct wire_packet *packet = &data->packet;
    struct sent_packet *sent = g_new0(struct sent_packet, 1);

    sent->psn = context->next_psn++;
    sent->context = context;
    sent->context_link.data = sent;
    sent->wr_link.data = sent;
    sent->type = wire_plain_type(packet->type);
    sent->digest = wire_content_digest(packet);
    sent->size = wire_data_size(packet);
    sent->dest_qp = packet->f[F_DEST_QP];
    sent->needs_receive_wr = packet->type == WIRE_SEND || packet->f[F_FLAGS] != 0;
    sent->first_sent = host->checker.now;
    sent->resolved_at = NEVER;
    sent->expired_at = NEVER;
    g_hash_table_add(context->sent_packets, sent);
    g_queue_push_tail_link(&context->unresolved, &sent->context_link);
    context->unresolved_bytes += sent->size;
    context->peer->unresolved++;
    counters_add_between(host, UNRESPONSIVE_REMOTE_EVENTS, 0, 1);
    return sent;
}

/* SRD-SEQ-9. The host may take such a reply or ignore it, so what becomes of the WRs that it names
 * cannot be checked. */
static void review_early_replies(const struct host_state *host, struct outbound_context *context)
{
    const struct early_reply *reply;

    while ((reply = g_queue_peek_head(&context->early_replies)) &&
           host_must_know(host, reply->arrived_at))
        g_free(g_queue_pop_head(&context->early_replies));
    for (const GList *link = context->early_replies.head; link; link = link->next) {
        reply = link->data;
        if (reply->last != context->next_psn - 1)
            continue;
        context->has_verdict = true;
        context->last_answered_sent_at = host->checker.now;
        for (uint64_t psn = MAX(reply->first, context->floor); psn <= reply->last; psn++) {
            struct wr *wr = find_sent_packet(context, psn)->wr;

            if (wr)
                wr->is_ambiguous = true;
        }
    }
}

static struct sent_packet *check_new(struct host_state *host, struct outbound_context *context,
                                     const struct host_packet *data)
{
    uint64_t psn = data->packet.f[F_PSN];
    uint64_t half_idle = context->grant.f[F_IDLE_MS] * MILLISECOND / 2;

    if (!CHECK(&host->checker, "SRD-SEQ-1", psn == context->next_psn,
               "sent PSN %s when the next new one had to be %s", PSN(context, psn),
               PSN(context, context->next_psn)))
        return NULL;
    CHECK(
        &host->checker, "SRD-CTX-8",
        !host_must_know(host, context->last_answered_sent_at + half_idle),
        "assigned PSN %s, though its last answered packet left at %s and half the idle time is %s",
        PSN(context, psn), TIME(context->last_answered_sent_at), TIME(half_idle));
    struct sent_packet *sent = add_sent_packet(host, context, data);

    wr_packets_on_new_psn(host, sent, data);
    review_early_replies(host, context);
    const struct sent_packet *oldest = g_queue_peek_head(&context->unresolved);

    /* This packet may be the first sign that the oldest PSNs were given up. */
    if (!context->has_verdict && sent->wr &&
        !(oldest && oldest->wr && wr_may_have_failed(host, oldest->wr)))
        CHECK(&host->checker, "SRD-CC-1",
              context->unresolved.length <= FIRST_PSNS_ALLOWED &&
                  context->unresolved_bytes <= FIRST_BYTES_ALLOWED,
              "had %u PSNs and %" PRIu64
              " bytes unresolved before any verdict, up to PSN %s; the limits are %d and %d",
              context->unresolved.length, context->unresolved_bytes, PSN(context, psn),
              FIRST_PSNS_ALLOWED, FIRST_BYTES_ALLOWED);
    if (context->reset_at != NEVER)
        sent_packet_on_reset(host, sent);
    return sent;
}

static struct sent_packet *check_resent(struct host_state *host, struct outbound_context *context,
                                        const struct host_packet *data)
{
    uint64_t psn = data->packet.f[F_PSN];
    struct sent_packet *sent = find_sent_packet(context, psn);

    if (!CHECK(&host->checker, "SRD-SEQ-6", sent && !host_must_know(host, sent->resolved_at),
               "sent PSN %s again, which was resolved", PSN(context, psn)))
        return NULL;
    CHECK(&host->checker, "SRD-SEQ-2", wire_content_digest(&data->packet) == sent->digest,
          "sent PSN %s again with other content", PSN(context, psn));
    CHECK(&host->checker, "SRD-PATH-4", data->port != sent->port,
          "sent PSN %s again from the same port, %" PRIu64, PSN(context, psn), data->port);
    spray_on_outcome(&context->spray, sent->port, false);
    counters_add(host, RETRANS_PKTS, 1);
    counters_add_between(host, RETRANS_BYTES, data->packet.body.size,
                         MAX(data->packet.f[F_LENGTH], sent->size));
    return sent;
}

static void on_floor_passed(struct host_state *host, struct outbound_context *context,
                            struct sent_packet *sent)
{
    if (sent->resolved_at != NEVER) {
        checker_count(&host->checker, "SRD-SEQ-3", VISIBLE_PACKETS);
    } else if (!sent->wr || sent->wr->is_ambiguous) {
        checker_cannot_check(&host->checker, "SRD-SEQ-3");
    } else {
        CHECK(&host->checker, host_rule_to_cite(host, "SRD-SEQ-3"),
              wr_may_have_failed(host, sent->wr),
              "moved its floor past PSN %s, which is unresolved", PSN(context, sent->psn));
    }
    sent_packet_forget(host, sent);
    g_hash_table_remove(context->sent_packets, sent);
}

static void check_floor(struct host_state *host, struct outbound_context *context, uint64_t floor)
{
    const struct sent_packet *lowest = find_sent_packet(context, floor);

    CHECK(&host->checker, "SRD-SEQ-4", lowest && !host_must_know(host, lowest->resolved_at),
          "gave its floor as %s, which is resolved", PSN(context, floor));
    for (; context->floor < floor; context->floor++)
        on_floor_passed(host, context, find_sent_packet(context, context->floor));
}

static bool is_surely_over(const struct host_state *host, const struct sent_packet *sent)
{
    return host_must_know(host, sent->resolved_at) ||
           (!sent->wr && host_must_know(host, give_up_by(host, sent)));
}

/* A requester does not send its floor, so the verdicts have to tell where that is. */
static void check_unsent_floor(struct host_state *host, struct outbound_context *context,
                               uint64_t psn)
{
    const struct sent_packet *oldest = g_queue_peek_head(&context->unresolved);
    uint64_t window = context->grant.f[F_WINDOW];
    struct sent_packet *lowest;

    if (oldest && oldest->wr && !oldest->wr->is_ambiguous && !wr_may_have_failed(host, oldest->wr))
        CHECK(&host->checker, "SRD-SEQ-5", psn < oldest->psn + window,
              "sent PSN %s with PSN %s unresolved and a window of %" PRIu64, PSN(context, psn),
              PSN(context, oldest->psn), window);
    for (; (lowest = find_sent_packet(context, context->floor)) && is_surely_over(host, lowest);
         context->floor++) {
        sent_packet_forget(host, lowest);
        g_hash_table_remove(context->sent_packets, lowest);
    }
}

/* NULL after reporting a violation. */
static struct outbound_context *context_of_sent(struct host_state *host,
                                                const struct host_packet *data)
{
    struct outbound_context *context = sender_context_of_data(host, data);
    bool is_request = wire_is_request(data->packet.type);

    if (!context || !CHECK(&host->checker, "SRD-CTX-6", !host_must_know(host, context->reset_at),
                           "sent %s in a context that was reset at %s", SENT(host, data),
                           TIME(context->reset_at)))
        return NULL;
    if ((is_request || context_is_stateless(context)) &&
        !CHECK(&host->checker, "SRD-STL-10", is_request == context_is_stateless(context),
               "sent %s in %s context", SENT(host, data),
               is_request ? "an ordinary" : "a stateless"))
        return NULL;
    return context;
}

static void note_transmission(struct host_state *host, struct outbound_context *context)
{
    context->last_sent = host->checker.now;
    silence_on_sent(host, &context->silence);
    /* The packet may be a PROBE, or have been on its way out when its WR was flushed. */
    if (!context->unresolved.head)
        silence_on_nothing_unresolved(host, &context->silence);
}

void sequence_sent_probe(struct host_state *host, const struct host_packet *probe)
{
    struct outbound_context *context = context_of_sent(host, probe);

    if (!context)
        return;
    note_transmission(host, context);
    leases_on_request(host, context, NULL, &probe->packet);
}

/* A host that ran out of memory may have lost a GRANT or a context, and taken any other GRANT for
 * the same token. */
static void check_against_grant(struct host_state *host, const struct outbound_context *context,
                                const struct host_packet *data)
{
    const struct peer *peer = context->peer;
    struct wire_packet grant = context->grant;

    if (host->has_starved)
        grant.f[F_MAX_PACKET] = MAX(peer->largest_max_packet, peer->twin->largest_max_packet);
    packet_check_against_grant(&host->checker, &grant, &data->packet, host->max_packet);
}

void sequence_sent(struct host_state *host, const struct host_packet *data)
{
    const uint64_t *f = data->packet.f;
    struct outbound_context *context = context_of_sent(host, data);

    if (!context)
        return;
    check_against_grant(host, context, data);
    bool is_new = f[F_PSN] >= context->next_psn || f[F_PSN] < context->grant.f[F_PSN];
    struct sent_packet *sent =
        is_new ? check_new(host, context, data) : check_resent(host, context, data);

    if (!sent)
        return;
    CHECK(&host->checker, "SRD-SEQ-2", f[F_ATTEMPT] == (uint8_t)sent->attempts,
          "sent PSN %s as attempt %" PRIu64 ", and its earlier transmissions make it attempt %u",
          PSN(context, sent->psn), f[F_ATTEMPT], (uint8_t)sent->attempts);
    sent->attempts++;
    sent->port = data->port;
    sent->last_sent = host->checker.now;
    progress_on_activity(host, context->peer);
    if (context_is_stateless(context)) {
        leases_on_request(host, context, sent, &data->packet);
        check_unsent_floor(host, context, f[F_PSN]);
    } else {
        check_floor(host, context, f[F_FLOOR]);
    }
    /* A capture does not show a flush, after which the silence starts again. */
    if (is_new && !(host->checker.visibility & VISIBLE_CALLS) &&
        (context_is_stateless(context) || f[F_FLOOR] == f[F_PSN]))
        context->silence = (struct silence){0};
    spray_on_sent(host, &context->spray, data->port, f[F_LENGTH]);
    note_transmission(host, context);
    if (!context->has_deadline)
        check_progress(host, context, 0);
}

static struct early_reply span_of(const struct host_state *host, const struct wire_packet *answer)
{
    size_t ranges = wire_range_count(answer);
    uint64_t psn = answer->f[F_PSN];
    uint64_t floor = answer->type == WIRE_ACK ? answer->f[F_FLOOR] : psn;
    uint64_t highest = ranges > 0 ? wire_range_at(answer, ranges - 1).last : floor;

    return (struct early_reply){host->checker.now, MIN(psn, floor), MAX(psn, highest)};
}

static bool names_only_sent_psns(struct host_state *host, struct outbound_context *context,
                                 const struct wire_packet *answer)
{
    struct early_reply span = span_of(host, answer);

    if (span.first < context->grant.f[F_PSN])
        return false;
    if (span.last >= context->next_psn && host->slack > 0) {
        g_queue_push_tail(&context->early_replies, g_memdup2(&span, sizeof span));
        host->early_reply_until = host->checker.now + host->slack;
    }
    return span.last < context->next_psn;
}

/* The first PSN from that one on that has no verdict. It shortens the way for the next search, so
 * that a range costs no time for the PSNs that earlier ACKs have covered. */
static uint64_t next_without_verdict(const struct outbound_context *context, uint64_t from)
{
    uint64_t found = from;
    struct sent_packet *sent;

    while ((sent = find_sent_packet(context, found)) && sent->skip > 0)
        found += sent->skip;
    while (from < found) {
        sent = find_sent_packet(context, from);
        from += sent->skip;
        sent->skip = found - sent->psn;
    }
    return found;
}

/* Returns whether the verdict is certainly new to the host. */
static bool apply_verdict(struct host_state *host, struct sent_packet *sent,
                          const struct wire_packet *answer, uint64_t verdict)
{
    struct outbound_context *context = sent->context;
    bool was_unresolved = sent->resolved_at == NEVER && sent->wr && !sent->wr->is_ambiguous;

    if (host_must_know(host, sent->resolved_at)) {
        sent->skip = 1;
        return false;
    }
    if (!context_is_stateless(context) &&
        (sent->type == WIRE_READ) != (answer->type == WIRE_RESPONSE)) {
        checker_count(&host->checker, "SRD-RDMA-8", VISIBLE_PACKETS);
        host_should_ignore(host, "SRD-RDMA-8");
        return false;
    }
    sent->skip = 1;
    context->has_verdict = true;
    context->longest_rtt = MAX(context->longest_rtt, host->checker.now - sent->first_sent);
    spray_on_outcome(&context->spray, sent->port, true);
    wr_packets_on_status(host, sent, sent_packet_on_verdict(host, sent, verdict, answer->body));
    return was_unresolved;
}

/* Returns whether it resolved any PSN. */
static bool apply_range(struct host_state *host, struct outbound_context *context,
                        const struct wire_packet *answer, struct wire_range range)
{
    bool is_new = false;

    for (uint64_t psn = next_without_verdict(context, MAX(range.first, context->floor));
         psn <= range.last; psn = next_without_verdict(context, psn + 1)) {
        struct sent_packet *sent = find_sent_packet(context, psn);

        context->last_answered_sent_at = MAX(context->last_answered_sent_at, sent->first_sent);
        is_new |= apply_verdict(host, sent, answer, range.verdict);
    }
    return is_new;
}

/* SRD-CTX-8. The monitor keeps the times of only the first and the latest transmission. */
static uint64_t when_trigger_left(const struct outbound_context *context,
                                  const struct wire_packet *answer)
{
    const struct sent_packet *sent = find_sent_packet(context, answer->f[F_PSN]);

    if (!sent)
        return context->last_sent;
    return answer->f[F_ATTEMPT] == 0 && sent->attempts <= UINT8_MAX ? sent->first_sent
                                                                    : sent->last_sent;
}

/* NULL if the host must ignore the reply. */
static struct outbound_context *context_of_reply(struct host_state *host,
                                                 const struct host_packet *reply)
{
    struct outbound_context *context = sender_find(host, reply);

    if (context && !host_must_know(host, context->reset_at))
        return context;
    checker_count(&host->checker, "SRD-CTX-5", VISIBLE_PACKETS);
    host_should_ignore(host, "SRD-CTX-5");
    return NULL;
}

/* The same, for a reply that belongs in only one kind of context. */
static struct outbound_context *context_of_answer(struct host_state *host,
                                                  const struct host_packet *answer)
{
    struct outbound_context *context = context_of_reply(host, answer);

    if (!context || context_is_stateless(context) == wire_is_stateless(answer->packet.type))
        return context;
    host_should_ignore(host, context_is_stateless(context) ? "SRD-SEQ-10" : "SRD-EXT-9");
    return NULL;
}

void sequence_on_clock(struct host_state *host, const struct host_packet *clock)
{
    struct outbound_context *context = context_of_answer(host, clock);

    if (!context)
        return;
    context->silence = (struct silence){0};
    leases_on_clock(host, context, &clock->packet, true);
}

/* Returns whether the STATELESS_REPLY gives its PSN a verdict. */
static bool take_stateless_reply(struct host_state *host, struct outbound_context *context,
                                 const struct wire_packet *reply)
{
    struct sent_packet *sent = find_sent_packet(context, reply->f[F_PSN]);

    leases_on_clock(host, context, reply, true);
    /* The spec does not say what a body means in the reply to a WRITE. */
    if (sent && sent->wr && sent->type == WIRE_WRITE && reply->body.size > 0)
        sent->wr->is_ambiguous = true;
    if (sent && reply->f[F_VERDICT] == WIRE_EXPIRED)
        leases_on_expired(host, sent, reply);
    return reply->f[F_VERDICT] != WIRE_EXPIRED;
}

/* Returns false if the host has to, or may, ignore the answer. */
static bool admit_answer(struct host_state *host, struct outbound_context *context,
                         const struct wire_packet *answer)
{
    if (names_only_sent_psns(host, context, answer))
        return !context_is_stateless(context) || take_stateless_reply(host, context, answer);
    if (context_is_stateless(context) && host->slack > 0)
        leases_on_clock(host, context, answer, false);
    checker_count(&host->checker, "SRD-SEQ-9", VISIBLE_PACKETS);
    host_should_ignore(host, "SRD-SEQ-9");
    return false;
}

void sequence_on_answer(struct host_state *host, const struct host_packet *answer)
{
    const struct wire_packet *packet = &answer->packet;
    struct outbound_context *context = context_of_answer(host, answer);
    uint64_t psn = packet->f[F_PSN];

    if (!context)
        return;
    context->silence = (struct silence){0};
    if (!admit_answer(host, context, packet))
        return;
    context->last_answered_sent_at =
        MAX(context->last_answered_sent_at, when_trigger_left(context, packet));
    bool is_new =
        apply_range(host, context, packet, (struct wire_range){psn, psn, packet->f[F_VERDICT]});

    for (size_t i = 0; i < wire_range_count(packet); i++)
        is_new |= apply_range(host, context, packet, wire_range_at(packet, i));
    /* With any slack, the host may have given those PSNs up already. */
    if (is_new && host->slack == 0 && !host->has_paused)
        counters_settle(host, RX_DROPS, 1, false);
    const struct sent_packet *oldest = g_queue_peek_head(&context->unresolved);

    if (oldest && oldest->psn < packet->f[F_FLOOR])
        host_should_ignore(host, "SRD-SEQ-10");
}

void sequence_on_reset(struct host_state *host, const struct host_packet *reset)
{
    struct outbound_context *context = context_of_reply(host, reset);

    if (!context)
        return;
    context->reset_at = MIN(context->reset_at, host->checker.now);
    context->silence = (struct silence){0};
    while (context->unresolved.head)
        sent_packet_on_reset(host, context->unresolved.head->data);
    if (context_is_stateless(context))
        leases_on_reset(host, context);
}
