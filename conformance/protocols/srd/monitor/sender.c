#include "sender.h"

#include "counters.h"
#include "packet_name.h"
#include "progress.h"
#include "wr.h"

enum {
    GRANTS_SEARCHED = 256,
};

struct opening {
    struct key key; /* the receiver and the nonce */
    struct peer *peer;
    uint64_t first_sent;
    uint64_t last_sent;
    uint64_t attempts;
    uint64_t port;
    uint64_t extensions; /* that its first OPEN asked for */
    bool granted;
    bool used;
    bool is_over; /* the latest time for giving it up has passed */
    struct silence silence;
    /* The rest is set by its GRANT. */
    uint64_t granted_at;
    struct terms terms;
    const struct outbound_context *context; /* NULL if the token was in use */
    const struct opening *granted_before;
};

struct sender {
    GHashTable *peers;
    GHashTable *openings;
    GHashTable *contexts;
    GHashTable *later_grants; /* tokens that it had to ignore */
    GPtrArray *replaced;      /* contexts whose tokens were granted again; WRs may point there */
};

static void free_context(void *pointer)
{
    struct outbound_context *context = pointer;

    g_hash_table_unref(context->sent_packets);
    spray_clear(&context->spray);
    g_clear_pointer(&context->shares, g_hash_table_unref);
    g_clear_pointer(&context->clock.cookies, g_hash_table_unref);
    g_queue_clear_full(&context->early_replies, g_free);
    g_free(context);
}

struct sender *sender_new(void)
{
    struct sender *sender = g_new0(struct sender, 1);

    sender->peers = key_table_new(g_free);
    sender->openings = key_table_new(g_free);
    sender->contexts = key_table_new(free_context);
    sender->later_grants = key_table_new(g_free);
    sender->replaced = g_ptr_array_new_with_free_func(free_context);
    return sender;
}

void sender_free(struct sender *sender)
{
    g_hash_table_unref(sender->peers);
    g_hash_table_unref(sender->openings);
    g_hash_table_unref(sender->contexts);
    g_hash_table_unref(sender->later_grants);
    g_ptr_array_unref(sender->replaced);
    g_free(sender);
}

size_t sender_size(const struct sender *sender)
{
    return g_hash_table_size(sender->openings) + g_hash_table_size(sender->later_grants);
}

struct peer *sender_peer(struct host_state *host, const struct srdlab_address *address,
                         bool is_stateless)
{
    struct peer *peer = key_table_get(host->sender->peers, address, is_stateless, sizeof *peer);

    if (peer->twin)
        return peer;
    struct peer *twin = key_table_find(host->sender->peers, address, !is_stateless);

    peer->twin = twin ? twin : peer;
    peer->twin->twin = peer;
    return peer;
}

uint64_t sender_transmit_by(const struct host_state *host, const struct outbound_context *context)
{
    return context->last_sent + 2 * host->timers.rto_max + 4 * context->longest_rtt;
}

struct outbound_context *sender_find(const struct host_state *host,
                                     const struct host_packet *decoded)
{
    return key_table_find(host->sender->contexts, &decoded->peer, decoded->packet.f[F_TOKEN]);
}

struct outbound_context *sender_context_of_data(struct host_state *host,
                                                const struct host_packet *data)
{
    struct outbound_context *context = sender_find(host, data);
    uint64_t token = data->packet.f[F_TOKEN];

    if (!context && key_table_find(host->sender->later_grants, &data->peer, token)) {
        CHECK(&host->checker, "SRD-CTX-4", false,
              "sent %s under the token 0x%" PRIx64 ", of a GRANT that was not the first",
              SENT(host, data), token);
        return NULL;
    }
    if (!CHECK(&host->checker, context ? "SRD-CTX-1" : host_rule_to_cite(host, "SRD-CTX-1"),
               context,
               "sent %s to %s under the token 0x%" PRIx64 ", which no GRANT from there gave it",
               SENT(host, data), address_show(&data->peer).text, token))
        return NULL;
    if (!context->opening->used) {
        counters_settle(host, RX_DROPS, 1, false);
        counters_settle(host, UNRESPONSIVE_REMOTE_EVENTS, 1, false);
    }
    context->opening->used = true;
    context->peer->granted_at = MAX(context->peer->granted_at, context->granted_at);
    return context;
}

/* A WR that has been waiting for this opening since that time, or NULL. */
static const struct wr *wr_waiting_since(const struct opening *opening, uint64_t time)
{
    const GList *oldest = opening->peer->unsent.head;
    const struct wr *wr = oldest ? oldest->data : NULL;

    if (opening->granted || opening->peer->latest_opening != opening)
        return NULL;
    /* Segments of an ambiguous WR may have been sent, and attributed to the other WR. */
    if (wr && wr->is_ambiguous && wr->type != WIRE_SEND)
        return NULL;
    return wr && wr->posted_at <= time ? wr : NULL;
}

static void check_repeated(void *owner, void *subject, uint64_t attempts)
{
    struct host_state *host = owner;
    const struct opening *opening = subject;

    if (opening->attempts == attempts &&
        host->checker.now < opening->first_sent + host->timers.deadline)
        CHECK(&host->checker, "SRD-CTX-3", !wr_waiting_since(opening, opening->last_sent),
              "had not repeated the OPEN that it sent to %s at %s",
              address_show(&opening->key.address).text, TIME(opening->last_sent));
}

static void check_given_up(void *owner, void *subject, uint64_t unused)
{
    struct host_state *host = owner;
    struct opening *opening = subject;

    (void)unused;
    opening->is_over = true;
    if (!opening->granted && opening == opening->peer->latest_opening)
        progress_on_activity(host, opening->peer);
    if (!opening->granted)
        CHECK(&host->checker, "SRD-SEQ-8", !wr_waiting_since(opening, opening->first_sent),
              "had not failed a WR that waits for %s to answer an opening begun at %s",
              address_show(&opening->key.address).text, TIME(opening->first_sent));
}

static void note_expiry(void *owner, void *subject, uint64_t time)
{
    const struct opening *opening = subject;

    (void)owner;
    if (!opening->used)
        opening->peer->opening_expired_at = time;
}

static bool opening_expired(const struct host_state *host, const struct peer *peer)
{
    const struct opening *latest = peer->latest_opening;
    uint64_t expiry = peer->opening_expired_at;

    /* note_expiry runs only once its time has surely come. Here it is enough that it may have. */
    if (latest && !latest->used &&
        host->checker.now + host->slack >= latest->first_sent + host->timers.deadline)
        expiry = latest->first_sent + host->timers.deadline;
    return expiry != 0 && !host_must_know(host, expiry + host->timers.deadline / 4);
}

bool sender_opening_expired(const struct host_state *host, const struct peer *peer)
{
    return opening_expired(host, peer) || opening_expired(host, peer->twin);
}

bool sender_is_opening(const struct peer *peer)
{
    const struct opening *latest = peer->latest_opening;

    return latest && !latest->granted && !latest->is_over;
}

static void narrow(struct terms *terms, struct terms other)
{
    terms->refused_capabilities |= other.refused_capabilities;
    if (terms->smallest_max_packet == 0 || other.smallest_max_packet < terms->smallest_max_packet)
        terms->smallest_max_packet = other.smallest_max_packet;
}

static bool was_usable(const struct host_state *host, const struct outbound_context *context,
                       uint64_t time)
{
    uint64_t half_idle = context->grant.f[F_IDLE_MS] * MILLISECOND / 2;

    return MIN(context->reset_at, context->last_answered_sent_at + half_idle) + host->slack >= time;
}

struct terms sender_terms_since(const struct host_state *host, const struct peer *peer,
                                uint64_t time)
{
    const struct opening *opening = peer->latest_granted;
    struct terms terms = {0};
    bool was_latest = true;

    for (unsigned i = 0; opening && i < GRANTS_SEARCHED; i++, opening = opening->granted_before) {
        if (was_latest || (opening->context && was_usable(host, opening->context, time)))
            narrow(&terms, opening->terms);
        was_latest &= opening->granted_at + host->slack >= time || !opening->used;
    }
    return opening ? peer->terms : terms;
}

static void begin(struct host_state *host, struct opening *opening, uint64_t asked)
{
    uint64_t deadline = host->checker.now + host->timers.deadline;
    /* The host may have started its clock before the OPEN left. */
    struct timed_event expiry = {
        .time = deadline - MIN(deadline, host->slack + 1),
        .run = note_expiry,
        .subject = opening,
        .detail = deadline,
    };

    opening->peer = sender_peer(host, &opening->key.address,
                                asked & host_sender_extensions(host) & EXTENSION_STATELESS);
    opening->peer->latest_opening = opening;
    opening->first_sent = host->checker.now;
    counters_add_between(host, UNRESPONSIVE_REMOTE_EVENTS, 0, 1);
    event_queue_add(host->deadlines, expiry);
    host_set_deadline(host, deadline + host->timers.deadline / 4, check_given_up, opening, 0);
}

static void check_asking(struct host_state *host, struct opening *opening, uint64_t asked)
{
    /* Stateless RDMA is for some openings only, and excludes ECN echo. */
    uint64_t optional = EXTENSION_STATELESS | (asked & EXTENSION_STATELESS ? EXTENSION_ECN : 0);

    if (host_sender_extensions(host) == 0)
        return;
    if (opening->attempts > 0) {
        CHECK(&host->checker, "SRD-EXT-7", asked == opening->extensions,
              "asked for the extensions 0x%" PRIx64 ", and for 0x%" PRIx64 " in the first OPEN",
              asked, opening->extensions);
        return;
    }
    opening->extensions = asked;
    CHECK_NEEDING(VISIBLE_ALL, &host->checker, "SRD-EXT-10",
                  (host->extensions & ~optional & ~asked) == 0,
                  "asked for the extensions 0x%" PRIx64 ", and has 0x%" PRIx64 " turned on", asked,
                  host->extensions);
}

void sender_sent_open(struct host_state *host, const struct host_packet *open)
{
    const uint64_t *f = open->packet.f;
    struct opening *opening =
        key_table_get(host->sender->openings, &open->peer, f[F_NONCE], sizeof *opening);
    bool is_first = opening->attempts == 0;
    bool is_in_sequence = f[F_ATTEMPT] == (uint8_t)opening->attempts;

    if (is_first || (f[F_ATTEMPT] == 0 && !is_in_sequence && opening->used))
        CHECK(&host->checker, "SRD-CTX-2", host_note_unique_value(host, f[F_NONCE]),
              "began an opening with the nonce 0x%" PRIx64 ", which it had used before",
              f[F_NONCE]);
    CHECK(&host->checker, "SRD-CTX-3", is_in_sequence || opening->used,
          "sent an OPEN with attempt %" PRIu64 " after %" PRIu64 " transmissions", f[F_ATTEMPT],
          opening->attempts);
    if (is_first)
        begin(host, opening, f[F_EXTENSIONS]);
    else
        CHECK(&host->checker, "SRD-PATH-4", open->port != opening->port,
              "repeated an OPEN from the same port, %" PRIu64, open->port);
    check_asking(host, opening, f[F_EXTENSIONS]);
    opening->attempts++;
    opening->port = open->port;
    opening->last_sent = host->checker.now;
    progress_on_activity(host, opening->peer);
    silence_on_sent(host, &opening->silence);
    host_set_deadline(host, host->checker.now + 2 * host->timers.rto_max, check_repeated, opening,
                      opening->attempts);
}

static uint64_t negotiated(const struct opening *opening, const struct wire_packet *grant)
{
    uint64_t both = wire_extensions(grant) & opening->extensions;

    if (both & EXTENSION_STATELESS && wire_is_stateless_handshake(grant))
        return both & ~(uint64_t)EXTENSION_ECN;
    return both & ~(uint64_t)EXTENSION_STATELESS;
}

static void add_context(struct host_state *host, struct opening *opening,
                        const struct host_packet *grant)
{
    const uint64_t *f = grant->packet.f;
    struct outbound_context *context =
        key_table_get(host->sender->contexts, &grant->peer, f[F_TOKEN], sizeof *context);

    context->grant = grant->packet;
    context->extensions = negotiated(opening, &grant->packet);
    context->peer = opening->peer;
    context->opening = opening;
    opening->context = context;
    context->granted_at = host->checker.now;
    context->reset_at = NEVER;
    context->last_answered_sent_at = f[F_ATTEMPT] == 0 && opening->attempts <= UINT8_MAX
                                         ? opening->first_sent
                                         : opening->last_sent;
    context->longest_rtt = host->checker.now - opening->first_sent;
    context->floor = f[F_PSN];
    context->next_psn = f[F_PSN];
    context->sent_packets = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    if (context_is_stateless(context))
        leases_begin(host, context);
}

static void on_later_grant(struct host_state *host, const struct host_packet *grant)
{
    struct outbound_context *context = sender_find(host, grant);

    checker_count(&host->checker, "SRD-CTX-4", VISIBLE_PACKETS);
    key_table_get(host->sender->later_grants, &grant->peer, grant->packet.f[F_TOKEN],
                  sizeof(struct key));
    /* Its clock has the context's token, which is all that SRD-STL-12 asks. */
    if (context && context_is_stateless(context) && wire_is_stateless_handshake(&grant->packet))
        leases_on_clock(host, context, &grant->packet, false);
}

/* A host keeps a context for a PSN that it cannot have given up yet, and has no more use for one
 * that was reset or is too old. In between, that is its own choice. A PSN whose WR is unknown may
 * have been cancelled. */
static bool is_known_whether_kept(const struct host_state *host,
                                  const struct outbound_context *context)
{
    const struct sent_packet *newest =
        context->unresolved.tail ? context->unresolved.tail->data : NULL;

    if (newest)
        return newest->wr && !newest->wr->is_ambiguous && !wr_may_have_failed(host, newest->wr) &&
               host->checker.now + host->slack < newest->first_sent + host->timers.deadline;
    return !context_is_stateless(context) && !was_usable(host, context, host->checker.now);
}

void sender_on_grant(struct host_state *host, const struct host_packet *grant)
{
    const uint64_t *f = grant->packet.f;
    struct opening *opening = key_table_find(host->sender->openings, &grant->peer, f[F_NONCE]);

    if (!opening) {
        host_should_ignore(host, "SRD-CTX-1");
        return;
    }
    struct peer *peer = opening->peer;

    opening->silence = (struct silence){0};
    peer->largest_max_packet = MAX(peer->largest_max_packet, f[F_MAX_PACKET]);
    if (opening->granted) {
        on_later_grant(host, grant);
        return;
    }
    opening->granted = true;
    progress_on_activity(host, peer);
    peer->was_granted = true;
    opening->granted_at = host->checker.now;
    opening->terms = (struct terms){f[F_MAX_PACKET], ~f[F_CAPABILITIES]};
    opening->granted_before = peer->latest_granted;
    peer->latest_granted = opening;
    narrow(&peer->terms, opening->terms);
    struct outbound_context *same_token = sender_find(host, grant);

    /* The peer has broken SRD-CTX-11. The host takes the token only if it has dropped that context.
     */
    if (same_token && !is_known_whether_kept(host, same_token))
        host->checker.visibility = VISIBLE_NOTHING;
    if (same_token && same_token->unresolved.head)
        return;
    if (same_token) {
        g_hash_table_steal(host->sender->contexts, same_token);
        g_ptr_array_add(host->sender->replaced, same_token);
    }
    add_context(host, opening, grant);
}
