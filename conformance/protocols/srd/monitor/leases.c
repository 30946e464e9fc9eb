#include "leases.h"

#include "counters.h"
#include "wr.h"

enum {
    FEWEST_COOKIES_PRUNED = 64,
};

struct cookie {
    struct key key;
    uint64_t clock;
};

static bool is_pending_in(const struct wr *wr, const struct outbound_context *context)
{
    return wr->lease.has_begun && wr->context == context && wr->completed_at == NEVER &&
           wr->cancelled_at == NEVER && !wr->was_reset;
}

/* Whether nothing but a lease keeps it from completing. */
static bool waits_in(const struct wr *wr, const struct outbound_context *context)
{
    return is_pending_in(wr, context) && wr->lease.waits_since != NEVER && wr->due_at == NEVER &&
           !wr->is_ambiguous;
}

static const struct wr *longest_waiting(const struct outbound_context *context)
{
    const struct wr *found = NULL;

    for (const GList *link = context->peer->rdma.head; link; link = link->next) {
        const struct wr *wr = link->data;

        if (waits_in(wr, context) && (!found || wr->lease.waits_since < found->lease.waits_since))
            found = wr;
    }
    return found;
}

/* Each context has one such deadline, which renews itself while a WR waits for its leases. */
static void check_waiting(void *owner, void *subject, uint64_t unused)
{
    struct host_state *host = owner;
    struct outbound_context *context = subject;
    const struct wr *wr = longest_waiting(context);

    (void)unused;
    context->clock.has_deadline = false;
    if (!wr)
        return;
    uint64_t request = sender_transmit_by(host, context);
    uint64_t give_up = wr->lease.waits_since + host->timers.deadline + host->timers.deadline / 4;

    if (!CHECK(&host->checker, "SRD-STL-14", host->checker.now < give_up + host->slack,
               "had not failed WR %" PRIu64 ", which has waited for its leases since %s",
               wr->key.number, TIME(wr->lease.waits_since)))
        return;
    if (!CHECK(&host->checker, "SRD-STL-14", host->checker.now < request + host->slack,
               "had sent no request since %s, while WR %" PRIu64 " waited for its leases",
               TIME(context->last_sent), wr->key.number))
        return;
    context->clock.has_deadline = true;
    host_set_deadline(host, MIN(request, give_up), check_waiting, context, 0);
}

void leases_on_verdicts(struct host_state *host, struct wr *wr)
{
    struct outbound_context *context = wr->lease.context;

    wr->lease.waits_since = host->checker.now;
    if (wr->lease.end <= context->clock.arrived) {
        wr_expect_completion(host, wr, "SRD-STL-14");
    } else if (!context->clock.has_deadline) {
        context->clock.has_deadline = true;
        host_set_deadline(host, sender_transmit_by(host, context), check_waiting, context, 0);
    }
}

static void raise_known_clock(void *owner, void *subject, uint64_t clock)
{
    const struct host_state *host = owner;
    struct clock_view *view = subject;

    view->known = clock;
    view->known_at = time_since(host->slack, host->checker.now);
}

static gboolean is_outdated(void *key, void *value, void *view)
{
    (void)value;
    return ((const struct cookie *)key)->clock < ((const struct clock_view *)view)->known;
}

static void note_cookie(struct clock_view *view, const uint64_t *f)
{
    if (g_hash_table_size(view->cookies) >= view->prune_at) {
        g_hash_table_foreach_remove(view->cookies, is_outdated, view);
        view->prune_at = FEWEST_COOKIES_PRUNED + 2 * g_hash_table_size(view->cookies);
    }
    struct cookie *cookie = key_table_get(view->cookies, NULL, f[F_COOKIE], sizeof *cookie);

    cookie->clock = MAX(cookie->clock, f[F_CLOCK]);
    view->highest = MAX(view->highest, f[F_CLOCK]);
}

void leases_begin(struct host_state *host, struct outbound_context *context)
{
    context->clock = (struct clock_view){
        .arrived = context->grant.f[F_CLOCK],
        .known = context->grant.f[F_CLOCK],
        .known_at = host->checker.now,
        .cookies = key_table_new(g_free),
        .probed_at = NEVER,
    };
    note_cookie(&context->clock, context->grant.f);
}

void leases_on_clock(struct host_state *host, struct outbound_context *context,
                     const struct wire_packet *reply, bool is_sure)
{
    struct clock_view *view = &context->clock;
    uint64_t clock = reply->f[F_CLOCK];

    note_cookie(view, reply->f);
    if (reply->type == WIRE_CLOCK && view->probed_at != NEVER) {
        context->longest_rtt = MAX(context->longest_rtt, host->checker.now - view->probed_at);
        context->last_answered_sent_at = context->last_sent; /* A CLOCK names no transmission. */
        view->probed_at = NEVER;
    }
    if (!is_sure || clock <= view->arrived)
        return;
    view->arrived = clock;
    host_set_deadline(host, host->checker.now, raise_known_clock, view, clock);
    for (GList *link = context->peer->rdma.head; link; link = link->next) {
        struct wr *wr = link->data;

        if (waits_in(wr, context) && wr->lease.end <= clock)
            wr_expect_completion(host, wr, "SRD-STL-14");
    }
}

static void check_expires(struct host_state *host, const struct outbound_context *context,
                          const struct sent_packet *sent, uint64_t expires)
{
    const struct clock_view *view = &context->clock;
    uint64_t ahead = time_since(view->highest, expires);
    uint64_t elapsed = host->checker.now - view->known_at + host->slack;
    struct label psn = wire_psn_name(sent->psn, context->grant.f[F_PSN]);

    if (host_must_know(host, sent->expired_at) && sent->expired_clock < UINT64_MAX)
        CHECK(&host->checker, "SRD-STL-13", expires > sent->expired_clock,
              "sent PSN %s again with expires %" PRIu64 ", after a copy had expired at %" PRIu64,
              psn.text, expires, sent->expired_clock);
    CHECK(&host->checker, "SRD-STL-16", ahead <= elapsed + host->timers.deadline / 2,
          "gave PSN %s a lease that ends %s after the clock that it saw %s ago", psn.text,
          TIME(ahead), TIME(elapsed));
}

/* A copy may leave just after the last verdict has come, and the WR then waits for that too. */
static void extend_lease(struct host_state *host, struct wr *wr, struct outbound_context *context,
                         uint64_t expires)
{
    bool had_verdicts = wr->lease.has_begun && wr->lease.waits_since != NEVER;

    wr->lease = (struct lease){true, context, MAX(wr->lease.end, expires), NEVER};
    if (!had_verdicts || !is_pending_in(wr, context))
        return;
    wr->due_at = NEVER;
    if (!wr->unresolved.head)
        leases_on_verdicts(host, wr);
}

void leases_on_request(struct host_state *host, struct outbound_context *context,
                       struct sent_packet *sent, const struct wire_packet *request)
{
    struct clock_view *view = &context->clock;
    const struct cookie *cookie = key_table_find(view->cookies, NULL, request->f[F_COOKIE]);

    CHECK(&host->checker, "SRD-STL-11", cookie && cookie->clock >= view->known,
          "sent %s with the cookie 0x%" PRIx64 ", which did not come with the clock %" PRIu64,
          packet_name(request, context->grant.f[F_PSN]).text, request->f[F_COOKIE], view->known);
    if (request->type == WIRE_PROBE)
        view->probed_at = MIN(view->probed_at, host->checker.now);
    if (request->type != WIRE_STATELESS_WRITE)
        return;
    check_expires(host, context, sent, request->f[F_EXPIRES]);
    if (sent->wr)
        extend_lease(host, sent->wr, context, request->f[F_EXPIRES]);
}

void leases_on_expired(struct host_state *host, struct sent_packet *sent,
                       const struct wire_packet *reply)
{
    struct outbound_context *context = sent->context;

    checker_count(&host->checker, "SRD-STL-13", VISIBLE_PACKETS);
    host_should_ignore(host, "SRD-STL-13");
    context->longest_rtt = MAX(context->longest_rtt, host->checker.now - sent->first_sent);
    if (sent->expired_at != NEVER && reply->f[F_CLOCK] <= sent->expired_clock)
        return;
    sent->expired_at = host->checker.now;
    sent->expired_clock = reply->f[F_CLOCK];
}

void leases_on_reset(struct host_state *host, const struct outbound_context *context)
{
    for (GList *link = context->peer->rdma.head; link; link = link->next) {
        struct wr *wr = link->data;

        if (!is_pending_in(wr, context) || wr->due_at != NEVER)
            continue;
        wr->was_reset = true;
        wr_expect_completion(host, wr, "SRD-STL-15");
    }
}

static bool has_an_expired_psn(const struct wr *wr)
{
    for (const GList *link = wr->unresolved.head; link; link = link->next) {
        if (((const struct sent_packet *)link->data)->expired_at != NEVER)
            return true;
    }
    return false;
}

/* A sender may retire a context at any time. That ends it for a WR which needs more PSNs. */
static bool context_may_have_ended(const struct wr *wr)
{
    uint64_t sent_bytes = wr->accepted_bytes;

    for (const GList *link = wr->unresolved.head; link; link = link->next)
        sent_bytes += ((const struct sent_packet *)link->data)->size;
    return wr->lease.waits_since == NEVER && sent_bytes < wr->length;
}

static bool check_unresponsive(struct host_state *host, const struct wr *wr)
{
    uint64_t since = wr->lease.waits_since;

    if (since == NEVER)
        return false;
    bool has_waited = host->checker.now + host->slack >= since + host->timers.deadline;

    if (!has_waited && (wr_timed_out(host, wr) || sender_opening_expired(host, wr->peer)))
        return false;
    CHECK(&host->checker, "SRD-STL-14", has_waited,
          "failed WR %" PRIu64 " as unresponsive only %s after its last verdict", wr->key.number,
          TIME(host->checker.now - since));
    return true;
}

bool leases_check_completion(struct host_state *host, const struct wr *wr, uint64_t status)
{
    const struct clock_view *view = &wr->lease.context->clock;
    bool is_rejected = status < STATUS_END && wr->rejections >> status & 1;

    if (status == STATUS_RESET) {
        CHECK(&host->checker, "SRD-STL-15", wr->was_reset || context_may_have_ended(wr),
              "failed WR %" PRIu64 " as reset, and its context had no cause to end",
              wr->key.number);
        return true;
    }
    if (status == STATUS_UNRESPONSIVE) {
        counters_add_between(host, UNRESPONSIVE_REMOTE_EVENTS, 0, 1);
        return check_unresponsive(host, wr);
    }
    if (status == STATUS_FLUSHED || status == STATUS_UNREACHABLE)
        return false;
    if (!is_rejected && has_an_expired_psn(wr))
        return !CHECK(&host->checker, "SRD-STL-13", false,
                      "completed WR %" PRIu64 " (%s), and a PSN of it has had only `expired`",
                      wr->key.number, wire_status_name(status).text);
    if (status == STATUS_SUCCESS || is_rejected)
        CHECK(&host->checker, "SRD-STL-12", wr->lease.end <= view->highest,
              "completed WR %" PRIu64 " (%s) while a copy could still land: a lease ends %s after "
              "the highest clock that it has seen",
              wr->key.number, wire_status_name(status).text, TIME(wr->lease.end - view->highest));
    return false;
}
