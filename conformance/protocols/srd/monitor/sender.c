#include "sender.h"

#include "wr.h"

struct opening {
    struct key key; /* the receiver and the nonce */
    struct peer *peer;
    uint64_t first_sent;
    uint64_t last_sent;
    uint64_t attempts;
    uint64_t port;
    bool granted;
    bool used;
    struct silence silence;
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
    struct outbound *context = pointer;

    g_hash_table_unref(context->flights);
    spray_clear(&context->spray);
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

struct peer *sender_peer(struct view *view, const struct srdlab_address *address)
{
    return key_table_get(view->sender->peers, address, 0, sizeof(struct peer));
}

struct outbound *sender_find(const struct view *view, const struct seen *seen)
{
    return key_table_find(view->sender->contexts, &seen->peer, seen->packet.f[F_TOKEN]);
}

struct outbound *sender_context_of_data(struct view *view, const struct seen *data)
{
    struct outbound *context = sender_find(view, data);
    uint64_t token = data->packet.f[F_TOKEN];

    if (!context && key_table_find(view->sender->later_grants, &data->peer, token)) {
        JUDGE(view, "SRD-CTX-4", false, "used the token of a GRANT that was not the first");
        return NULL;
    }
    if (!JUDGE(view, context ? "SRD-CTX-1" : view_blame(view, "SRD-CTX-1"), context,
               "sent %s to %s with the token 0x%" PRIx64 ", which no GRANT from there gave it",
               TYPE(data), address_show(&data->peer).text, token))
        return NULL;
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
    /* Pieces of such a one may have gone out, and been taken for its twin's. */
    if (wr && wr->has_twin && wr->type != WIRE_SEND)
        return NULL;
    return wr && wr->posted_at <= time ? wr : NULL;
}

static void check_repeated(void *owner, void *subject, uint64_t attempts)
{
    struct view *view = owner;
    const struct opening *opening = subject;

    if (opening->attempts == attempts && view->now < opening->first_sent + view->timers.deadline)
        JUDGE(view, "SRD-CTX-3", !wr_waiting_since(opening, opening->last_sent),
              "had not repeated the OPEN that it sent at %s", TIME(opening->last_sent));
}

static void check_given_up(void *owner, void *subject, uint64_t unused)
{
    const struct opening *opening = subject;

    (void)unused;
    if (!opening->granted)
        JUDGE(owner, "SRD-SEQ-8", !wr_waiting_since(opening, opening->first_sent),
              "had not failed a WR that waits for an opening begun at %s",
              TIME(opening->first_sent));
}

static void note_expiry(void *owner, void *subject, uint64_t time)
{
    const struct opening *opening = subject;

    (void)owner;
    if (!opening->used)
        opening->peer->opening_expired_at = time;
}

bool sender_opening_expired(const struct view *view, const struct peer *peer)
{
    const struct opening *latest = peer->latest_opening;
    uint64_t expiry = peer->opening_expired_at;

    /* Duties run only once their time has surely come, and here it is enough that it may have. */
    if (latest && !latest->used &&
        view->now + view->slack >= latest->first_sent + view->timers.deadline)
        expiry = latest->first_sent + view->timers.deadline;
    return expiry != 0 && !view_must_know(view, expiry + view->timers.deadline / 4);
}

static void begin(struct view *view, struct opening *opening)
{
    uint64_t deadline = view->now + view->timers.deadline;
    /* The host may have started its clock before the OPEN left. */
    struct timed_event expiry = {
        .time = deadline - MIN(deadline, view->slack + 1),
        .run = note_expiry,
        .subject = opening,
        .detail = deadline,
    };

    opening->peer = sender_peer(view, &opening->key.address);
    opening->peer->latest_opening = opening;
    opening->first_sent = view->now;
    event_queue_add(view->obligations, expiry);
    view_due(view, deadline + view->timers.deadline / 4, check_given_up, opening, 0);
}

void sender_sent_open(struct view *view, const struct seen *open)
{
    const uint64_t *f = open->packet.f;
    struct opening *opening =
        key_table_get(view->sender->openings, &open->peer, f[F_NONCE], sizeof *opening);
    bool is_first = opening->attempts == 0;
    bool in_turn = f[F_ATTEMPT] == (uint8_t)opening->attempts;

    if (is_first || (f[F_ATTEMPT] == 0 && !in_turn && opening->used))
        JUDGE(view, "SRD-CTX-2", view_is_fresh(view, f[F_NONCE]),
              "began an opening with the nonce 0x%" PRIx64 ", which it had used before",
              f[F_NONCE]);
    JUDGE(view, "SRD-CTX-3", in_turn || opening->used,
          "sent an OPEN with attempt %" PRIu64 " after %" PRIu64 " transmissions", f[F_ATTEMPT],
          opening->attempts);
    if (is_first)
        begin(view, opening);
    else
        JUDGE(view, "SRD-PATH-4", open->port != opening->port,
              "repeated an OPEN from the same port, %" PRIu64, open->port);
    opening->attempts++;
    opening->port = open->port;
    opening->last_sent = view->now;
    silence_on_sent(view, &opening->silence);
    view_due(view, view->now + 2 * view->timers.rto_max, check_repeated, opening,
             opening->attempts);
}

static void add_context(struct view *view, struct opening *opening, const struct seen *grant)
{
    const uint64_t *f = grant->packet.f;
    struct outbound *context =
        key_table_get(view->sender->contexts, &grant->peer, f[F_TOKEN], sizeof *context);

    context->grant = grant->packet;
    context->peer = opening->peer;
    context->opening = opening;
    context->granted_at = view->now;
    context->reset_at = NEVER;
    context->answered_sent = opening->last_sent;
    context->longest_rtt = view->now - opening->first_sent;
    context->floor = f[F_PSN];
    context->next_psn = f[F_PSN];
    context->flights = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
}

void sender_on_grant(struct view *view, const struct seen *grant)
{
    const uint64_t *f = grant->packet.f;
    struct opening *opening = key_table_find(view->sender->openings, &grant->peer, f[F_NONCE]);

    if (!opening) {
        view_should_ignore(view, "SRD-CTX-1");
        return;
    }
    opening->silence = (struct silence){0};
    if (opening->granted) {
        view_count(view, "SRD-CTX-4", SIGHT_PACKETS);
        key_table_get(view->sender->later_grants, &grant->peer, f[F_TOKEN], sizeof(struct key));
        return;
    }
    struct peer *peer = opening->peer;

    opening->granted = true;
    peer->was_granted = true;
    peer->refused_capabilities |= ~f[F_CAPABILITIES];
    if (peer->smallest_max_packet == 0 || f[F_MAX_PACKET] < peer->smallest_max_packet)
        peer->smallest_max_packet = f[F_MAX_PACKET];
    struct outbound *namesake = sender_find(view, grant);

    /* With nothing unresolved, the host may be rid of that one, and then its token is of use again.
     */
    if (namesake && namesake->unresolved.head)
        return;
    if (namesake) {
        g_hash_table_steal(view->sender->contexts, namesake);
        g_ptr_array_add(view->sender->replaced, namesake);
    }
    add_context(view, opening, grant);
}
