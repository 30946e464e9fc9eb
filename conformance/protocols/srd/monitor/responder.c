#include "responder.h"

#include "common/prng.h"
#include "counters.h"
#include "packet_name.h"
#include "prediction.h"
#include "receiver.h"

enum {
    LONGEST_COOKIE_LIFE = 4, /* in idle times */
    FEWEST_COOKIES_PRUNED = 1024,
};

/* What the host has to make of a cookie. */
enum validity {
    INVALID,
    EITHER,
    VALID,
};

struct stateless_context {
    struct key key; /* the requester and the token */
    struct wire_packet grant;
};

struct cookie {
    struct key key; /* the requester, and a hash of token and cookie */
    uint64_t last_sent;
};

/* One copy of a request, kept for as long as it may be answered. */
struct request {
    GList link;                 /* its data is NULL once it has had a CLOCK or a STATELESS_REPLY */
    struct host_packet trigger; /* without its body */
    uint64_t at;
    uint64_t frame;
    uint64_t clock_sent; /* the highest before it arrived */
    enum validity validity;
    bool needs_answer;
    bool was_reset; /* A RESET names only a token, so this may move to another request. */
    struct prediction prediction;
};

struct responder {
    GHashTable *contexts;
    GHashTable *cookies;
    guint prune_at; /* the number of cookies at which the outdated ones are next removed */
    GQueue requests;
    GQueue unanswered; /* both oldest first */
    uint64_t highest_clock;
    uint64_t past_clock; /* the highest that it sent more than its slack ago */
};

struct responder *responder_new(void)
{
    struct responder *responder = g_new0(struct responder, 1);

    responder->contexts = key_table_new(g_free);
    responder->cookies = key_table_new(g_free);
    return responder;
}

void responder_free(struct responder *responder)
{
    g_hash_table_unref(responder->contexts);
    g_hash_table_unref(responder->cookies);
    g_queue_clear_full(&responder->requests, g_free);
    g_free(responder);
}

size_t responder_size(const struct responder *responder)
{
    return MAX(g_hash_table_size(responder->contexts), g_hash_table_size(responder->cookies));
}

bool responder_would_grant(const struct host_state *host, const struct wire_packet *open)
{
    return wire_is_stateless_handshake(open) && g_hash_table_size(host->responder->contexts) > 0;
}

static struct stateless_context *find_context(const struct host_state *host,
                                              const struct host_packet *decoded)
{
    return key_table_find(host->responder->contexts, &decoded->peer, decoded->packet.f[F_TOKEN]);
}

uint64_t responder_first_psn(const struct host_state *host, const struct host_packet *decoded)
{
    const struct stateless_context *context = find_context(host, decoded);

    return context ? context->grant.f[F_PSN] : NEVER;
}

/* Cookies and the clock */

static uint64_t cookie_key(const struct host_packet *decoded)
{
    return prng_mix(prng_mix(0, decoded->packet.f[F_TOKEN]), decoded->packet.f[F_COOKIE]);
}

static gboolean is_outdated(void *key, void *value, void *owner)
{
    const struct host_state *host = owner;
    const struct cookie *cookie = key;

    (void)value;
    return host_must_know(host, cookie->last_sent + LONGEST_COOKIE_LIFE * host->timers.idle);
}

static enum validity validity_of(struct host_state *host, const struct host_packet *request)
{
    struct cookie *cookie =
        key_table_find(host->responder->cookies, &request->peer, cookie_key(request));
    uint64_t latest_look = host->checker.now + host->timers.ack_delay + host->slack;

    if (!cookie || is_outdated(cookie, NULL, host))
        return INVALID;
    return latest_look < cookie->last_sent + host->timers.idle ? VALID : EITHER;
}

static void raise_past_clock(void *owner, void *subject, uint64_t clock)
{
    struct responder *responder = subject;

    (void)owner;
    responder->past_clock = clock;
}

/* Packets that leave within its slack of each other may be seen in either order. */
static void check_clock(struct host_state *host, const struct host_packet *sent)
{
    struct responder *responder = host->responder;
    uint64_t clock = sent->packet.f[F_CLOCK];
    uint64_t least = host->slack > 0 ? responder->past_clock : responder->highest_clock;

    CHECK(&host->checker, "SRD-STL-7", clock >= least,
          "gave its clock as %" PRIu64 " in %s, which is %s before one that it had sent", clock,
          SENT(host, sent), TIME(least - clock));
    if (clock <= responder->highest_clock)
        return;
    responder->highest_clock = clock;
    host_set_deadline(host, host->checker.now, raise_past_clock, responder, clock);
}

static void note_cookie_and_clock(struct host_state *host, const struct host_packet *sent)
{
    struct responder *responder = host->responder;

    if (g_hash_table_size(responder->cookies) >= responder->prune_at) {
        g_hash_table_foreach_remove(responder->cookies, is_outdated, host);
        responder->prune_at = FEWEST_COOKIES_PRUNED + 2 * g_hash_table_size(responder->cookies);
    }
    struct cookie *cookie =
        key_table_get(responder->cookies, &sent->peer, cookie_key(sent), sizeof *cookie);

    cookie->last_sent = host->checker.now;
    check_clock(host, sent);
}

/* Openings */

static void check_terms(struct host_state *host, const struct wire_packet *grant,
                        const struct wire_packet *open)
{
    CHECK(&host->checker, "SRD-STL-1", open->f[F_HLEN] >= WIRE_STATELESS_HANDSHAKE,
          "granted stateless RDMA to an OPEN with an hlen of %" PRIu64, open->f[F_HLEN]);
    CHECK_ALONE(&host->checker, "SRD-STL-1", !(wire_extensions(grant) & EXTENSION_ECN),
                "granted ECN echo along with stateless RDMA");
    CHECK_ALONE(&host->checker, "SRD-STL-1", grant->f[F_HLEN] == WIRE_STATELESS_HANDSHAKE,
                "granted stateless RDMA with an hlen of %" PRIu64, grant->f[F_HLEN]);
    CHECK_ALONE(&host->checker, "SRD-STL-1",
                grant_offers_type(grant, WIRE_READ) && grant_offers_type(grant, WIRE_WRITE),
                "granted stateless RDMA, and did not offer both READ and WRITE");
}

bool responder_sent_grant(struct host_state *host, const struct host_packet *grant,
                          const struct wire_packet *open)
{
    const uint64_t *f = grant->packet.f;

    check_terms(host, &grant->packet, open);
    if (!wire_is_stateless_handshake(&grant->packet))
        return false;
    struct stateless_context *context =
        key_table_get(host->responder->contexts, &grant->peer, f[F_TOKEN], sizeof *context);

    if (!context->grant.type || context->grant.f[F_NONCE] != f[F_NONCE])
        CHECK(&host->checker, "SRD-STL-3", host_note_unique_value(host, f[F_TOKEN]),
              "gave %s the token 0x%" PRIx64 ", which another opening has had",
              address_show(&grant->peer).text, f[F_TOKEN]);
    context->grant = grant->packet;
    note_cookie_and_clock(host, grant);
    return true;
}

/* Requests */

static void leave_unanswered(struct responder *responder, struct request *request)
{
    if (request->link.data)
        g_queue_unlink(&responder->unanswered, &request->link);
    request->link.data = NULL;
}

static bool is_in_context_of(const struct request *request, const struct host_packet *reply)
{
    return request->trigger.packet.f[F_TOKEN] == reply->packet.f[F_TOKEN] &&
           address_equal(&request->trigger.peer, &reply->peer);
}

/* A RESET names no request, so one that was put down to a later packet may be this one's. */
static void take_later_reset(const struct host_state *host, struct request *request)
{
    for (GList *link = request->link.next; link && !request->was_reset; link = link->next) {
        struct request *later = link->data;

        if (later->was_reset && later->at > request->at &&
            is_in_context_of(later, &request->trigger)) {
            later->was_reset = false;
            request->was_reset = true;
        }
    }
    if (!request->was_reset)
        request->was_reset = receiver_yield_reset(host, &request->trigger, request->at);
}

static void check_answered(void *owner, void *subject, uint64_t unused)
{
    struct host_state *host = owner;
    struct request *request = subject;

    if (request->link.data && request->needs_answer && request->validity != VALID)
        take_later_reset(host, request);
    bool was_answered = !request->link.data || request->was_reset;
    const char *rule = request->validity == VALID ? "SRD-STL-6" : "SRD-STL-2";

    (void)unused;
    if (!was_answered && request->trigger.allowing_rule)
        rule = request->trigger.allowing_rule;
    host->checker.frame = request->frame;
    if (request->needs_answer)
        CHECK(&host->checker, rule, was_answered, "had not answered %s that arrived at %s",
              ARRIVAL(host, &request->trigger), TIME(request->at));
    host->checker.frame = 0;
    if (request->was_reset)
        prediction_refuse(host, &request->prediction, STATUS_RESET);
    prediction_drop(host, &request->prediction);
    leave_unanswered(host->responder, request);
    g_queue_remove(&host->responder->requests, request);
    g_free(request);
}

void responder_on_request(struct host_state *host, const struct host_packet *arrival)
{
    struct responder *responder = host->responder;
    const struct stateless_context *context = find_context(host, arrival);
    uint64_t max_packet = context ? context->grant.f[F_MAX_PACKET] : WIRE_LEAST_MAX_PACKET;
    bool is_on = host->checker.visibility & VISIBLE_CALLS || responder_size(responder) > 0;
    struct request *request = g_new(struct request, 1);

    *request = (struct request){
        .link = {.data = request},
        .trigger = *arrival,
        .at = host->checker.now,
        .frame = host->checker.frame,
        .clock_sent = responder->highest_clock,
        .validity = context ? validity_of(host, arrival) : INVALID,
        .needs_answer = is_on && arrival->packet.f[F_LENGTH] <= MIN(max_packet, host->max_packet),
    };
    request->trigger.packet.body = (struct srdlab_bytes){0};
    if (context && request->validity != INVALID && arrival->packet.type != WIRE_PROBE)
        request->prediction = prediction_make(host, arrival, &context->grant);
    g_queue_push_tail(&responder->requests, request);
    g_queue_push_tail_link(&responder->unanswered, &request->link);
    host_set_deadline(host, request->at + host->timers.ack_delay, check_answered, request, 0);
}

/* Replies */

/* The oldest of the least valid requests that a RESET of that token could answer, or NULL. */
static struct request *find_resettable(const struct host_state *host,
                                       const struct host_packet *reply)
{
    struct request *found = NULL;

    for (GList *link = host->responder->unanswered.head; link; link = link->next) {
        struct request *request = link->data;

        if (!request->was_reset && is_in_context_of(request, reply) &&
            (!found || request->validity < found->validity))
            found = request;
    }
    return found;
}

bool responder_sent_reset(struct host_state *host, const struct host_packet *reset)
{
    struct request *request = find_resettable(host, reset);

    if (!request ||
        receiver_awaits_reset(host, reset, request->validity == INVALID ? request->at : NEVER))
        return false;
    CHECK(&host->checker, request->validity == INVALID ? "SRD-STL-5" : "SRD-STL-4",
          request->validity != VALID,
          "answered %s with a RESET, though it sent that cookie less than the idle time before",
          ARRIVAL(host, &request->trigger));
    checker_count(&host->checker, "SRD-CTX-15", VISIBLE_PACKETS);
    request->was_reset = true;
    if (request->trigger.packet.type != WIRE_PROBE)
        receiver_check_port_for(host, reset, &request->trigger.packet);
    return true;
}

static bool is_named_by(const struct request *request, const struct host_packet *reply)
{
    const uint64_t *asked = request->trigger.packet.f;
    const uint64_t *f = reply->packet.f;

    return is_in_context_of(request, reply) &&
           (request->trigger.packet.type == WIRE_PROBE) == (reply->packet.type == WIRE_CLOCK) &&
           asked[F_PSN] == f[F_PSN] && asked[F_PATH] == f[F_PATH] &&
           asked[F_ATTEMPT] == f[F_ATTEMPT];
}

/* Ranks the copies that a reply could mean, in the host's favour. */
static unsigned fitness(const struct host_state *host, const struct request *request,
                        const struct wire_packet *reply)
{
    bool hold_fits =
        reply->type == WIRE_CLOCK || host_hold_fits(host, request->at, reply->f[F_HOLD_NS]);

    if (request->validity == INVALID)
        return 0;
    return 1U + 4U * hold_fits + 2U * !request->was_reset + (request->validity == VALID);
}

/* NULL if no request awaits the reply. */
static struct request *find_trigger(struct host_state *host, const struct host_packet *reply)
{
    struct request *found = NULL;

    for (GList *link = host->responder->unanswered.head; link; link = link->next) {
        if (is_named_by(link->data, reply) && (!found || fitness(host, link->data, &reply->packet) >
                                                             fitness(host, found, &reply->packet)))
            found = link->data;
    }
    if (!found || !found->was_reset)
        return found;
    struct request *other = find_resettable(host, reply);

    if (!other || other->validity == VALID)
        return NULL;
    other->was_reset = true;
    found->was_reset = false;
    return found;
}

/* The host judged the lease between the arrival and the reply. Its clock may run at any rate, so
 * the reply's clock tells when that was only if no time has passed. */
static void check_lease(struct host_state *host, const struct request *request,
                        const struct wire_packet *reply, const char *psn)
{
    const struct wire_packet *asked = &request->trigger.packet;
    uint64_t expires = asked->f[F_EXPIRES];
    uint64_t verdict = reply->f[F_VERDICT];
    bool is_instant = host->checker.now + host->slack == request->at;
    uint64_t least = is_instant ? reply->f[F_CLOCK] : request->clock_sent;

    if (verdict == WIRE_EXPIRED)
        CHECK(&host->checker, "SRD-STL-6",
              asked->type == WIRE_STATELESS_WRITE && reply->f[F_CLOCK] >= expires,
              "answered PSN %s with `expired`, though it has no lease that is over", psn);
    else if (asked->type == WIRE_STATELESS_WRITE)
        CHECK(&host->checker, verdict == WIRE_ACCEPTED ? "SRD-STL-8" : "SRD-STL-6", least < expires,
              "gave PSN %s the verdict %s, and its clock was %s past the end of the lease", psn,
              VERDICT(verdict), TIME(least - expires));
}

static void check_verdict(struct host_state *host, struct request *request,
                          const struct host_packet *reply)
{
    const struct wire_packet *asked = &request->trigger.packet;
    const uint64_t *f = reply->packet.f;
    struct label psn = wire_psn_name(f[F_PSN], responder_first_psn(host, reply));
    size_t size = reply->packet.body.size;

    receiver_check_port_for(host, reply, asked);
    CHECK(&host->checker, "SRD-ACK-6", host_hold_fits(host, request->at, f[F_HOLD_NS]),
          "said that it held PSN %s for %s, and held it for %s", psn.text, TIME(f[F_HOLD_NS]),
          TIME(host->checker.now - request->at));
    check_lease(host, request, &reply->packet, psn.text);
    if (f[F_VERDICT] == WIRE_ACCEPTED)
        CHECK(&host->checker, "SRD-STL-6", size == asked->f[F_EXTENT],
              "answered PSN %s with %zu bytes, and it asked for %" PRIu64, psn.text, size,
              asked->f[F_EXTENT]);
    counters_settle(host, RX_DROPS, f[F_VERDICT] == WIRE_ACCEPTED, false);
    if (f[F_VERDICT] == WIRE_EXPIRED)
        prediction_refuse(host, &request->prediction, WIRE_EXPIRED);
    else
        prediction_check(host, &request->prediction, f[F_VERDICT], reply->packet.body, psn.text);
}

void responder_sent_reply(struct host_state *host, const struct host_packet *reply)
{
    struct request *request = find_trigger(host, reply);
    const char *rule = reply->packet.type == WIRE_CLOCK ? "SRD-STL-6" : "SRD-ACK-5";

    if (!CHECK(&host->checker, request ? rule : host_rule_to_cite(host, rule), request,
               "sent %s to %s, and no such request awaited an answer", SENT(host, reply),
               address_show(&reply->peer).text))
        return;
    leave_unanswered(host->responder, request);
    if (!CHECK(&host->checker, "SRD-STL-5", request->validity != INVALID,
               "served %s, whose cookie 0x%" PRIx64 " it had not lately sent to %s with that token",
               ARRIVAL(host, &request->trigger), request->trigger.packet.f[F_COOKIE],
               address_show(&reply->peer).text))
        return;
    if (request->validity == VALID)
        checker_count(&host->checker, "SRD-STL-4", VISIBLE_PACKETS);
    note_cookie_and_clock(host, reply);
    if (reply->packet.type == WIRE_STATELESS_REPLY)
        check_verdict(host, request, reply);
}
