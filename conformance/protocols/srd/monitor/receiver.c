#include "receiver.h"

#include "common/prng.h"
#include "counters.h"
#include "deliveries.h"
#include "packet_checks.h"
#include "packet_name.h"
#include "responder.h"

/* A packet that the host may, or must, answer with a GRANT or a RESET. */
struct reply_obligation {
    struct host_packet trigger;
    uint64_t arrived_at;
    uint64_t frame;
    bool required;
    bool is_advised; /* by SRD-CTX-13, since the table should have had room */
    bool was_answered;
};

struct opening {
    struct key key; /* the sender and the nonce */
    struct inbound_context *context;
};

enum {
    STATELESS_RUNS_KEPT = 4096,
};

/* The replies to one PSN or nonce for which the host has no context. */
struct stateless_run {
    struct key key; /* the sender, and a hash of token and PSN, or of the nonce */
    struct reply_run run;
};

struct receiver {
    GHashTable *contexts;
    GHashTable *openings;
    GHashTable *stateless_runs;
    GQueue obligations; /* oldest first */
    size_t live;        /* contexts that it has not shown to be gone */
    size_t established; /* those of them that a data packet has named */
    GQueue recent; /* established contexts that it may be keeping with cause, least recent first */
    uint64_t maybe_full_at; /* when an OPEN last found a table that may be full; or NEVER */
};

static void free_context(void *pointer)
{
    struct inbound_context *context = pointer;

    g_queue_clear(&context->arrival_order);
    g_queue_clear(&context->duplicates);
    g_clear_pointer(&context->psns, g_hash_table_unref);
    g_free(context);
}

struct receiver *receiver_new(void)
{
    struct receiver *receiver = g_new0(struct receiver, 1);

    receiver->contexts = key_table_new(free_context);
    receiver->openings = key_table_new(g_free);
    receiver->stateless_runs = key_table_new(g_free);
    receiver->maybe_full_at = NEVER;
    return receiver;
}

void receiver_free(struct receiver *receiver)
{
    g_hash_table_unref(receiver->contexts);
    g_hash_table_unref(receiver->openings);
    g_hash_table_unref(receiver->stateless_runs);
    g_queue_clear_full(&receiver->obligations, g_free);
    g_free(receiver);
}

size_t receiver_size(const struct receiver *receiver)
{
    return g_hash_table_size(receiver->contexts);
}

struct inbound_context *receiver_find(const struct host_state *host,
                                      const struct host_packet *decoded)
{
    return key_table_find(host->receiver->contexts, &decoded->peer, decoded->packet.f[F_TOKEN]);
}

static bool may_be_gone(const struct host_state *host, const struct inbound_context *context)
{
    uint64_t maybe_full_at = host->receiver->maybe_full_at;

    if (!context->established && maybe_full_at != NEVER && maybe_full_at >= context->last_used)
        return true;
    return context->gone ||
           host->checker.now + host->slack >= context->last_used + host->timers.idle;
}

static bool should_be_gone(const struct host_state *host, uint64_t last_named)
{
    return host_must_know(host, last_named + 2 * host->timers.idle + host->timers.ack_delay);
}

static void leave_recent(struct receiver *receiver, struct inbound_context *context)
{
    if (context->recent_link.data)
        g_queue_unlink(&receiver->recent, &context->recent_link);
    context->recent_link.data = NULL;
}

static size_t count_recent(const struct host_state *host)
{
    struct receiver *receiver = host->receiver;
    struct inbound_context *oldest;

    while ((oldest = g_queue_peek_head(&receiver->recent)) &&
           should_be_gone(host, oldest->last_named))
        leave_recent(receiver, oldest);
    return receiver->recent.length;
}

static void note_named(struct host_state *host, struct inbound_context *context)
{
    leave_recent(host->receiver, context);
    context->last_named = host->checker.now;
    if (!context->may_be_established)
        return;
    context->recent_link.data = context;
    g_queue_push_tail_link(&host->receiver->recent, &context->recent_link);
}

static void mark_gone(struct receiver *receiver, struct inbound_context *context)
{
    if (context->gone)
        return;
    context->gone = true;
    leave_recent(receiver, context);
    receiver->live--;
    receiver->established -= context->may_be_established;
}

void receiver_on_use(struct inbound_context *context, uint64_t time)
{
    context->established = true;
    context->last_used = MAX(context->last_used, time);
}

static void check_replied(void *owner, void *subject, uint64_t unused)
{
    struct host_state *host = owner;
    struct reply_obligation *obligation = subject;
    bool is_open = obligation->trigger.packet.type == WIRE_OPEN;
    const char *rule = is_open ? "SRD-CTX-9" : "SRD-CTX-14";

    (void)unused;
    if (responder_would_grant(host, &obligation->trigger.packet))
        rule = "SRD-STL-2";
    if (!obligation->was_answered && obligation->trigger.allowing_rule)
        rule = obligation->trigger.allowing_rule;
    host->checker.frame = obligation->frame;
    if (obligation->required)
        CHECK(&host->checker, rule, obligation->was_answered,
              "had sent no %s for %s that arrived at %s", is_open ? "GRANT" : "RESET",
              ARRIVAL(host, &obligation->trigger), TIME(obligation->arrived_at));
    else if (obligation->is_advised)
        CHECK(&host->checker, "SRD-CTX-13", obligation->was_answered,
              "had sent no %s for %s that arrived at %s, as if it kept contexts that have been "
              "unused for twice the idle time",
              is_open ? "GRANT" : "RESET", ARRIVAL(host, &obligation->trigger),
              TIME(obligation->arrived_at));
    host->checker.frame = 0;
    g_queue_remove(&host->receiver->obligations, obligation);
    g_free(obligation);
}

static void expect_reply(struct host_state *host, const struct host_packet *trigger, bool required,
                         bool is_advised)
{
    struct reply_obligation *obligation = g_new(struct reply_obligation, 1);

    *obligation = (struct reply_obligation){*trigger, host->checker.now, host->checker.frame,
                                            required, is_advised,        false};
    g_queue_push_tail(&host->receiver->obligations, obligation);
    host_set_deadline(host, host->checker.now + host->timers.ack_delay, check_replied, obligation,
                      0);
}

static bool answers(const struct wire_packet *reply, const struct wire_packet *trigger)
{
    if (reply->type == WIRE_RESET)
        return trigger->type != WIRE_OPEN && reply->f[F_TOKEN] == trigger->f[F_TOKEN];
    return trigger->type == WIRE_OPEN && reply->f[F_NONCE] == trigger->f[F_NONCE] &&
           reply->f[F_PATH] == trigger->f[F_PATH] && reply->f[F_ATTEMPT] == trigger->f[F_ATTEMPT];
}

bool receiver_awaits_reset(const struct host_state *host, const struct host_packet *reset,
                           uint64_t before)
{
    for (const GList *link = host->receiver->obligations.head; link; link = link->next) {
        const struct reply_obligation *obligation = link->data;

        if (!obligation->was_answered && answers(&reset->packet, &obligation->trigger.packet) &&
            address_equal(&obligation->trigger.peer, &reset->peer) &&
            (before == NEVER || (obligation->required && obligation->arrived_at < before)))
            return true;
    }
    return false;
}

bool receiver_yield_reset(const struct host_state *host, const struct host_packet *request,
                          uint64_t after)
{
    const struct wire_packet reset = {.type = WIRE_RESET, .f[F_TOKEN] = request->packet.f[F_TOKEN]};

    for (const GList *link = host->receiver->obligations.head; link; link = link->next) {
        struct reply_obligation *obligation = link->data;

        if (obligation->was_answered && obligation->arrived_at > after &&
            answers(&reset, &obligation->trigger.packet) &&
            address_equal(&obligation->trigger.peer, &request->peer)) {
            obligation->was_answered = false;
            return true;
        }
    }
    return false;
}

/* Finds the packet that a GRANT or RESET answers. Returns NULL after reporting a violation. */
static const struct reply_obligation *match_reply(struct host_state *host,
                                                  const struct host_packet *reply)
{
    const struct reply_obligation *misaddressed = NULL;

    for (GList *link = host->receiver->obligations.head; link; link = link->next) {
        struct reply_obligation *obligation = link->data;

        if (obligation->was_answered || !answers(&reply->packet, &obligation->trigger.packet))
            continue;
        if (address_equal(&obligation->trigger.peer, &reply->peer)) {
            obligation->was_answered = true;
            checker_count(&host->checker, "SRD-CTX-15", VISIBLE_PACKETS);
            return obligation;
        }
        misaddressed = obligation;
    }
    if (misaddressed)
        CHECK(&host->checker, "SRD-PKT-3", false, "sent %s to %s, and not to %s", SENT(host, reply),
              address_show(&reply->peer).text, address_show(&misaddressed->trigger.peer).text);
    else
        CHECK(&host->checker, host_rule_to_cite(host, "SRD-CTX-15"), false,
              "sent %s to %s, which answers nothing", SENT(host, reply),
              address_show(&reply->peer).text);
    return NULL;
}

void receiver_on_open(struct host_state *host, const struct host_packet *open)
{
    struct receiver *receiver = host->receiver;

    if (receiver->live + receiver->obligations.length >= WIRE_SMALLEST_TABLE)
        receiver->maybe_full_at = host->checker.now;
    expect_reply(host, open,
                 receiver->established < WIRE_SMALLEST_TABLE ||
                     responder_would_grant(host, &open->packet),
                 count_recent(host) < WIRE_SMALLEST_TABLE);
}

bool packet_may_be_lost(const struct host_state *host, const struct inbound_context *context,
                        const struct host_packet *data)
{
    uint64_t sure = context ? context->grant.f[F_MAX_PACKET] : WIRE_LEAST_MAX_PACKET;

    return data->packet.f[F_LENGTH] > MIN(sure, host->max_packet);
}

struct inbound_context *receiver_context_of_data(struct host_state *host,
                                                 const struct host_packet *data, bool *must_exist)
{
    struct inbound_context *context = receiver_find(host, data);

    if (!context || context->gone) {
        expect_reply(host, data, !packet_may_be_lost(host, NULL, data), false);
        deliveries_forbid(host, data, "SRD-CTX-14");
        return NULL;
    }
    bool may_be_lost = packet_may_be_lost(host, context, data);

    *must_exist = !may_be_gone(host, context);
    if (!*must_exist)
        expect_reply(host, data, false, !may_be_lost && should_be_gone(host, context->last_named));
    host->receiver->established += !context->may_be_established;
    context->may_be_established = true;
    note_named(host, context);
    return context;
}

void receiver_check_reply_port(struct host_state *host, struct reply_run *run,
                               const struct host_packet *reply, uint64_t attempt)
{
    if (run->length > 0 && attempt == run->attempt)
        return;
    bool is_repeat = run->length > 0;
    bool is_successive = is_repeat && attempt == (uint8_t)(run->attempt + 1);

    run->length = is_successive && run->port == reply->port ? run->length + 1 : 1;
    run->port = reply->port;
    run->attempt = attempt;
    if (is_repeat)
        CHECK(&host->checker, "SRD-PATH-5", run->length <= LONGEST_REPLY_RUN,
              "answered %u successive transmissions of one packet from port %" PRIu64
              ", the last with %s",
              run->length, run->port, SENT(host, reply));
}

void receiver_check_port_for(struct host_state *host, const struct host_packet *reply,
                             const struct wire_packet *trigger)
{
    GHashTable *runs = host->receiver->stateless_runs;
    const uint64_t *f = trigger->f;

    if (g_hash_table_size(runs) >= STATELESS_RUNS_KEPT)
        g_hash_table_remove_all(runs);
    struct stateless_run *found = key_table_get(
        runs, &reply->peer, prng_mix(f[F_TOKEN] | f[F_NONCE], f[F_PSN]), sizeof *found);

    receiver_check_reply_port(host, &found->run, reply, f[F_ATTEMPT]);
}

static void check_timers(struct host_state *host, const struct wire_packet *grant)
{
    CHECK(&host->checker, "SRD-CTX-9", wire_grant_matches_timers(grant, &host->timers),
          "granted an idle time of %s and an ACK delay of %s, but declared %s and %s",
          TIME(grant->f[F_IDLE_MS] * MILLISECOND), TIME(grant->f[F_ACK_DELAY_US] * MICROSECOND),
          TIME(host->timers.idle), TIME(host->timers.ack_delay));
}

static struct inbound_context *add_context(struct host_state *host, const struct host_packet *grant)
{
    const uint64_t *f = grant->packet.f;
    struct inbound_context *context =
        key_table_get(host->receiver->contexts, &grant->peer, f[F_TOKEN], sizeof *context);

    CHECK(&host->checker, "SRD-CTX-11",
          host_note_unique_value(host, f[F_TOKEN]) && f[F_TOKEN] != f[F_NONCE],
          "gave a new context the token 0x%" PRIx64 ", which is not fresh", f[F_TOKEN]);
    check_timers(host, &grant->packet);
    if (context->grant.type)
        return context;
    context->grant = grant->packet;
    context->floor = f[F_PSN];
    context->sure_floor = f[F_PSN];
    context->known_floor = f[F_PSN];
    context->required_floor = f[F_PSN];
    host->receiver->live++;
    counters_settle(host, RX_DROPS, 1, false);
    return context;
}

static void check_granting(struct host_state *host, const struct wire_packet *grant,
                           const struct wire_packet *open)
{
    uint64_t granted = wire_extensions(grant);
    uint64_t wanted = wire_extensions(open) & host->extensions;

    if (host->extensions == 0)
        return;
    /* SRD-STL-1 */
    if (granted & EXTENSION_ECN || !wire_is_stateless_handshake(open))
        wanted &= ~(uint64_t)EXTENSION_STATELESS;
    if (granted & EXTENSION_STATELESS)
        wanted &= ~(uint64_t)EXTENSION_ECN;
    packet_check_granted(&host->checker, granted, wire_extensions(open));
    CHECK_NEEDING(VISIBLE_ALL, &host->checker, "SRD-EXT-10", (wanted & ~granted) == 0,
                  "did not grant the extensions 0x%" PRIx64 ", which it has turned on",
                  wanted & ~granted);
}

/* Returns false if the GRANT's context is an ordinary one. */
static bool grants_stateless(struct host_state *host, const struct host_packet *grant,
                             const struct wire_packet *open)
{
    if (!(wire_extensions(&grant->packet) & host->extensions & EXTENSION_STATELESS) ||
        !responder_sent_grant(host, grant, open))
        return false;
    check_granting(host, &grant->packet, open);
    check_timers(host, &grant->packet);
    receiver_check_port_for(host, grant, open);
    return true;
}

void receiver_sent_grant(struct host_state *host, const struct host_packet *grant)
{
    const struct reply_obligation *obligation = match_reply(host, grant);

    if (!obligation || grants_stateless(host, grant, &obligation->trigger.packet))
        return;
    struct opening *opening = key_table_get(host->receiver->openings, &grant->peer,
                                            grant->packet.f[F_NONCE], sizeof *opening);
    struct inbound_context *context = opening->context;
    bool is_repeat =
        context && !context->gone && wire_grants_are_equal(&context->grant, &grant->packet);

    if (context && !may_be_gone(host, context))
        CHECK(&host->checker, "SRD-CTX-10", is_repeat,
              "changed its terms when the OPEN with the nonce 0x%" PRIx64 " was repeated",
              grant->packet.f[F_NONCE]);
    if (context && !is_repeat)
        mark_gone(host->receiver, context);
    if (!is_repeat) {
        check_granting(host, &grant->packet, &obligation->trigger.packet);
        context = add_context(host, grant);
    }
    opening->context = context;
    context->last_used = MAX(context->last_used, obligation->arrived_at);
    note_named(host, context);
    receiver_check_reply_port(host, &context->grant_run, grant, grant->packet.f[F_ATTEMPT]);
}

void receiver_sent_reset(struct host_state *host, const struct host_packet *reset)
{
    struct inbound_context *context = receiver_find(host, reset);

    if (context &&
        !CHECK(&host->checker, "SRD-CTX-12", may_be_gone(host, context),
               "reset the context with the token 0x%" PRIx64
               ", which it last used at %s, with an idle time of %s",
               reset->packet.f[F_TOKEN], TIME(context->last_used), TIME(host->timers.idle)))
        return;
    const struct reply_obligation *obligation = match_reply(host, reset);

    if (obligation)
        receiver_check_port_for(host, reset, &obligation->trigger.packet);
    if (obligation && context)
        mark_gone(host->receiver, context);
}

static gboolean has_token(void *key, void *value, void *token)
{
    (void)value;
    return ((const struct key *)key)->number == *(const uint64_t *)token;
}

struct inbound_context *receiver_context_of_reply(struct host_state *host,
                                                  const struct host_packet *reply)
{
    struct inbound_context *context = receiver_find(host, reply);
    uint64_t token = reply->packet.f[F_TOKEN];

    if (context && !context->gone)
        return context;
    const struct inbound_context *other =
        host->checker.visibility & VISIBLE_PACKETS
            ? g_hash_table_find(host->receiver->contexts, has_token, &token)
            : NULL;

    if (other && !context && host->receiver->obligations.length == 0)
        CHECK(&host->checker, "SRD-PKT-3", false, "sent %s to %s, and not to %s", SENT(host, reply),
              address_show(&reply->peer).text, address_show(&other->key.address).text);
    else
        CHECK(&host->checker, host_rule_to_cite(host, "SRD-CTX-14"), false,
              "sent %s in a context that it does not have, with the token 0x%" PRIx64,
              SENT(host, reply), token);
    return NULL;
}
