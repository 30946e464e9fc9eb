#include "scripted_peer.h"

#include "common/address.h"

enum {
    DEFAULT_WINDOW = 1024,
    FIRST_PORT = 40000,
    PATHS = 64,
    FIRST_PSN_BITS = 30,
};

struct context {
    struct key key; /* the token */
    uint64_t first_psn;
    uint64_t next_psn;
    uint64_t window;
    uint64_t max_packet;
    uint64_t extensions;
    uint64_t ce_count;
    uint64_t cookie; /* these three are of the IUT's packet with the highest clock */
    uint64_t clock;
    uint64_t clock_seen_at;
};

struct sent_grant {
    struct key key; /* the nonce */
    struct wire_packet packet;
};

struct sent_psn {
    struct key key; /* a hash of token and PSN */
    uint64_t mark;
};

struct scripted_peer {
    GHashTable *contexts;
    GHashTable *sent_grants;
    GHashTable *sent_psns;
    GArray *granted_nonces;
    uint64_t packets_made; /* so that they take the paths in turn */
};

struct scripted_peer *scripted_peer_new(void)
{
    struct scripted_peer *peer = g_new0(struct scripted_peer, 1);

    peer->contexts = key_table_new(g_free);
    peer->sent_grants = key_table_new(g_free);
    peer->sent_psns = key_table_new(g_free);
    peer->granted_nonces = g_array_new(false, false, sizeof(uint64_t));
    return peer;
}

void scripted_peer_free(struct scripted_peer *peer)
{
    g_hash_table_unref(peer->contexts);
    g_hash_table_unref(peer->sent_grants);
    g_hash_table_unref(peer->sent_psns);
    g_array_unref(peer->granted_nonces);
    g_free(peer);
}

static struct context *find_context(const struct scripted_peer *peer, uint64_t token)
{
    return key_table_find(peer->contexts, NULL, token);
}

uint16_t scripted_peer_next_port(const struct scripted_peer *peer)
{
    return (uint16_t)(FIRST_PORT + peer->packets_made % PATHS);
}

/* The first PSN leaves room below it for the longest lag that a scenario can give. */
static void fill_grant(uint64_t *f, const struct peer_settings *settings, struct prng *prng)
{
    f[F_TOKEN] = prng_next(prng) | 1;
    f[F_PSN] = (prng_next(prng) >> (64 - FIRST_PSN_BITS)) + UINT16_MAX;
    f[F_WINDOW] = DEFAULT_WINDOW;
    f[F_IDLE_MS] = settings->idle / MILLISECOND;
    f[F_CAPABILITIES] = WIRE_CAN_READ | WIRE_CAN_WRITE;
    f[F_MAX_PACKET] = settings->max_packet;
}

/* An IUT asks for stateless RDMA only if the scenario has given it a stateless AH. */
static uint64_t extensions_for(const struct wire_packet *open, const struct peer_settings *settings)
{
    if (wire_is_stateless_handshake(open))
        return EXTENSION_STATELESS;
    return open->f[F_EXTENSIONS] & settings->extensions & ~(uint64_t)EXTENSION_STATELESS;
}

void scripted_peer_fill(struct scripted_peer *peer, struct wire_packet *packet,
                        const struct wire_packet *trigger, const struct peer_settings *settings,
                        struct prng *prng)
{
    static const unsigned echoed[] = {F_TOKEN, F_NONCE, F_PSN, F_FLOOR, F_PATH, F_ATTEMPT};
    uint64_t *f = packet->f;

    f[F_SERVICE_PORT] = settings->service_port;
    f[F_PATH] = peer->packets_made++ % PATHS;
    f[F_NONCE] = prng_next(prng);
    f[F_DEST_QP] = settings->dest_qp;
    f[F_SRC_QP] = PEER_QP;
    f[F_QKEY] = settings->qkey;
    for (size_t i = 0; trigger && i < G_N_ELEMENTS(echoed); i++)
        f[echoed[i]] = trigger->f[echoed[i]];
    if (packet->type == WIRE_GRANT)
        fill_grant(f, settings, prng);
    if (packet->type == WIRE_GRANT && trigger)
        f[F_CAPABILITIES] |= extensions_for(trigger, settings) << WIRE_EXTENSIONS_SHIFT;
    if (packet->type == WIRE_OPEN)
        f[F_EXTENSIONS] = settings->extensions;
}

static void add_context(struct scripted_peer *peer, const struct wire_packet *grant)
{
    if (find_context(peer, grant->f[F_TOKEN]))
        return;
    struct context *context =
        key_table_get(peer->contexts, NULL, grant->f[F_TOKEN], sizeof *context);

    context->first_psn = grant->f[F_PSN];
    context->next_psn = grant->f[F_PSN];
    context->window = grant->f[F_WINDOW];
    context->max_packet = grant->f[F_MAX_PACKET];
    context->extensions = wire_extensions(grant);
}

void scripted_peer_on_received(struct scripted_peer *peer, const struct wire_packet *packet,
                               uint64_t now)
{
    if (packet->type == WIRE_GRANT)
        add_context(peer, packet);
    struct context *context = find_context(peer, packet->f[F_TOKEN]);

    if (!context || !wire_has_field(packet->type, F_CLOCK) || packet->f[F_CLOCK] < context->clock)
        return;
    context->cookie = packet->f[F_COOKIE];
    context->clock = packet->f[F_CLOCK];
    context->clock_seen_at = now;
}

static void on_sent_grant(struct scripted_peer *peer, const struct wire_packet *grant)
{
    uint64_t nonce = grant->f[F_NONCE];

    add_context(peer, grant);
    if (scripted_peer_grant_for(peer, nonce))
        return;
    struct sent_grant *sent = key_table_get(peer->sent_grants, NULL, nonce, sizeof *sent);

    sent->packet = *grant;
    g_array_append_val(peer->granted_nonces, nonce);
}

static void on_sent_data(struct scripted_peer *peer, const uint64_t *f, uint64_t mark)
{
    struct context *context = find_context(peer, f[F_TOKEN]);
    struct sent_psn *sent =
        key_table_get(peer->sent_psns, NULL, prng_mix(f[F_TOKEN], f[F_PSN]), sizeof *sent);

    sent->mark = mark;
    if (context)
        context->next_psn = MAX(context->next_psn, f[F_PSN] + 1);
}

void scripted_peer_on_sent(struct scripted_peer *peer, const struct wire_packet *packet,
                           uint64_t mark)
{
    struct context *context = find_context(peer, packet->f[F_TOKEN]);

    if (context && packet->f[F_FLAGS] & WIRE_COUNTED)
        context->ce_count = packet->f[F_CE_COUNT];
    if (packet->type == WIRE_GRANT)
        on_sent_grant(peer, packet);
    else if (wire_is_data(packet->type))
        on_sent_data(peer, packet->f, mark);
}

uint64_t scripted_peer_last_sent(const struct scripted_peer *peer, uint64_t token, uint64_t psn)
{
    const struct sent_psn *sent = key_table_find(peer->sent_psns, NULL, prng_mix(token, psn));

    return sent ? sent->mark : 0;
}

uint64_t scripted_peer_first_psn(const struct scripted_peer *peer, uint64_t token)
{
    const struct context *context = find_context(peer, token);

    return context ? context->first_psn : NEVER;
}

uint64_t scripted_peer_next_psn(const struct scripted_peer *peer, uint64_t token)
{
    const struct context *context = find_context(peer, token);

    return context ? context->next_psn : 0;
}

uint64_t scripted_peer_lowest_floor(const struct scripted_peer *peer, uint64_t token, uint64_t psn)
{
    const struct context *context = find_context(peer, token);

    return context && psn >= context->window ? psn - context->window + 1 : 0;
}

bool scripted_peer_overruns(const struct scripted_peer *peer, const struct wire_packet *packet)
{
    const struct context *context = find_context(peer, packet->f[F_TOKEN]);

    if (!context || !wire_is_data(packet->type))
        return false;
    enum wire_type reply = wire_is_stateless(packet->type) ? WIRE_STATELESS_REPLY : WIRE_RESPONSE;

    return wire_plain_type(packet->type) == WIRE_READ
               ? packet->f[F_EXTENT] > wire_room(reply, context->max_packet)
               : packet->f[F_LENGTH] > context->max_packet;
}

uint64_t scripted_peer_extensions(const struct scripted_peer *peer, uint64_t token)
{
    const struct context *context = find_context(peer, token);

    return context ? context->extensions : 0;
}

uint64_t scripted_peer_cookie(const struct scripted_peer *peer, uint64_t token)
{
    const struct context *context = find_context(peer, token);

    return context ? context->cookie : 0;
}

uint64_t scripted_peer_iut_clock(const struct scripted_peer *peer, uint64_t token, uint64_t now)
{
    const struct context *context = find_context(peer, token);

    return context ? context->clock + time_since(context->clock_seen_at, now) : 0;
}

uint64_t scripted_peer_ce_count(const struct scripted_peer *peer, uint64_t token)
{
    const struct context *context = find_context(peer, token);

    return context ? context->ce_count : 0;
}

const struct wire_packet *scripted_peer_grant_for(const struct scripted_peer *peer, uint64_t nonce)
{
    const struct sent_grant *sent = key_table_find(peer->sent_grants, NULL, nonce);

    return sent ? &sent->packet : NULL;
}

const GArray *scripted_peer_granted_nonces(const struct scripted_peer *peer)
{
    return peer->granted_nonces;
}
