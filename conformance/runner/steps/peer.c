#include "peer.h"

#include "inbox.h"

enum {
    DEFAULT_WINDOW = 1024,
    FIRST_PORT = 40000,
    PORTS = 64,
};

struct context {
    struct key key; /* the token */
    uint64_t first_psn;
    uint64_t next_psn;
    uint64_t window;
};

struct opening {
    struct key key; /* the nonce */
    struct wire_packet grant;
};

struct injection {
    struct key key; /* a hash of token and PSN */
    uint64_t serial;
};

struct peer {
    GHashTable *contexts;
    GHashTable *openings;
    GHashTable *injections;
    GArray *granted_nonces;
    uint64_t tokens[SCRIPTED_HOSTS][2]; /* the latest, by host and by whether the IUT sends */
    uint64_t drafts;
};

struct peer *peer_new(void)
{
    struct peer *peer = g_new0(struct peer, 1);

    peer->contexts = key_table_new(g_free);
    peer->openings = key_table_new(g_free);
    peer->injections = key_table_new(g_free);
    peer->granted_nonces = g_array_new(false, false, sizeof(uint64_t));
    return peer;
}

void peer_free(struct peer *peer)
{
    g_hash_table_unref(peer->contexts);
    g_hash_table_unref(peer->openings);
    g_hash_table_unref(peer->injections);
    g_array_unref(peer->granted_nonces);
    g_free(peer);
}

static struct context *find_context(const struct script *script, uint64_t token)
{
    return key_table_find(script->peer->contexts, NULL, token);
}

static void note_grant(struct script *script, const struct wire_packet *grant)
{
    if (find_context(script, grant->f[F_TOKEN]))
        return;
    struct context *context =
        key_table_get(script->peer->contexts, NULL, grant->f[F_TOKEN], sizeof *context);

    context->first_psn = grant->f[F_PSN];
    context->next_psn = grant->f[F_PSN];
    context->window = grant->f[F_WINDOW];
}

void peer_observe(struct script *script, struct record *packet)
{
    if (packet->about == WIRE_GRANT)
        note_grant(script, &packet->packet);
    packet->first_psn = peer_first_psn(script, record_get(packet, F_TOKEN));
}

void peer_use_context(struct script *script, const struct record *grant, bool iut_sends)
{
    script->peer->tokens[grant->peer->index][iut_sends] = record_get(grant, F_TOKEN);
}

uint64_t peer_token(struct script *script, bool iut_sends)
{
    static const unsigned keys[] = {K_CONTEXT, K_OF, K_LIKE, K_COPY};
    const struct host *host =
        script_host(script, script_has(script, K_FROM) ? K_FROM : K_TO, HOST_PEER);

    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        if (script_has(script, keys[i]))
            return record_get(script_record(script, keys[i]), F_TOKEN);
    }
    uint64_t token = script->peer->tokens[host->index][iut_sends];

    if (token == 0)
        script_error(script, ERROR_INPUT, "this needs a context: '%s' makes one",
                     iut_sends ? "grant" : "open");
    return token;
}

uint64_t peer_first_psn(const struct script *script, uint64_t token)
{
    const struct context *context = find_context(script, token);

    return context ? context->first_psn : NEVER;
}

uint64_t peer_next_psn(const struct script *script, uint64_t token)
{
    const struct context *context = find_context(script, token);

    return context ? context->next_psn : 0;
}

uint64_t peer_lowest_floor(const struct script *script, uint64_t token, uint64_t psn)
{
    const struct context *context = find_context(script, token);

    return context && psn >= context->window ? psn - context->window + 1 : 0;
}

uint64_t peer_psn(struct script *script, const struct expression *expression, bool iut_sends)
{
    uint64_t first =
        expression->relative ? peer_first_psn(script, peer_token(script, iut_sends)) : 0;

    if (first == NEVER)
        script_error(script, ERROR_INPUT, "a relative PSN needs a context that a GRANT began");
    return first + script_evaluate(script, expression);
}

uint64_t peer_value(struct script *script, const struct argument *argument, bool iut_sends)
{
    return argument->number->relative ? peer_psn(script, argument->number, iut_sends)
                                      : script_value(script, argument);
}

uint64_t peer_last_injected(const struct script *script, uint64_t token, uint64_t psn)
{
    const struct injection *injection =
        key_table_find(script->peer->injections, NULL, prng_mix(token, psn));

    return injection ? injection->serial : 0;
}

const struct wire_packet *peer_grant_for(const struct script *script, const struct record *open)
{
    const struct opening *opening =
        key_table_find(script->peer->openings, NULL, record_get(open, F_NONCE));

    return opening ? &opening->grant : NULL;
}

const GArray *peer_granted_nonces(const struct script *script)
{
    return script->peer->granted_nonces;
}

static void atomic_file_grant(struct testbed *testbed, uint64_t *f)
{
    const struct host *iut = &testbed->hosts[HOST_IUT];

    f[F_TOKEN] = prng_next(&testbed->prng) | 1;
    f[F_PSN] = (prng_next(&testbed->prng) >> 34) + UINT16_MAX;
    f[F_WINDOW] = DEFAULT_WINDOW;
    f[F_IDLE_MS] = iut->timers.idle / MILLISECOND;
    f[F_CAPABILITIES] = WIRE_CAN_READ | WIRE_CAN_WRITE;
    f[F_MAX_PACKET] = address_udp_room(&iut->address, testbed->scenario->mtu);
}

struct record *peer_draft(struct script *script, enum wire_type type, struct host *from,
                          const struct record *trigger)
{
    static const enum wire_field echoed[] = {F_TOKEN, F_NONCE, F_PSN, F_FLOOR, F_PATH, F_ATTEMPT};
    struct testbed *testbed = script->testbed;
    struct host *iut = &testbed->hosts[HOST_IUT];
    struct record *draft = record_new(testbed, iut, type);
    uint64_t *f = draft->packet.f;

    draft->peer = from;
    draft->packet.type = type;
    f[F_SERVICE_PORT] = from->address.port;
    f[F_PATH] = script->peer->drafts++ % PORTS;
    f[F_NONCE] = prng_next(&testbed->prng);
    f[F_DEST_QP] = iut->first_qp;
    f[F_SRC_QP] = PEER_QP;
    f[F_QKEY] = DEFAULT_QKEY;
    record_set(draft, K_PORT, FIRST_PORT + f[F_PATH]);
    for (size_t i = 0; trigger && i < G_N_ELEMENTS(echoed); i++)
        f[echoed[i]] = trigger->packet.f[echoed[i]];
    if (type == WIRE_GRANT)
        atomic_file_grant(testbed, f);
    if (type == WIRE_RESPONSE && trigger)
        record_set_data(draft,
                        pattern_at(record_get(trigger, F_ADDRESS), record_get(trigger, F_EXTENT)));
    return draft;
}

static void note_sent(struct script *script, const struct wire_packet *packet)
{
    struct peer *peer = script->peer;
    const uint64_t *f = packet->f;
    struct context *context = find_context(script, f[F_TOKEN]);

    if (packet->type == WIRE_GRANT && !key_table_find(peer->openings, NULL, f[F_NONCE])) {
        struct opening *opening = key_table_get(peer->openings, NULL, f[F_NONCE], sizeof *opening);

        opening->grant = *packet;
        g_array_append_val(peer->granted_nonces, f[F_NONCE]);
    }
    if (packet->type == WIRE_GRANT)
        note_grant(script, packet);
    if (!wire_is_data(packet->type))
        return;
    struct injection *injection =
        key_table_get(peer->injections, NULL, prng_mix(f[F_TOKEN], f[F_PSN]), sizeof *injection);

    injection->serial = inbox_serial(script->inbox);
    if (context)
        context->next_psn = MAX(context->next_psn, f[F_PSN] + 1);
}

void peer_send_as(struct script *script, const struct record *packet, struct srdlab_bytes datagram)
{
    struct srdlab_address from = packet->peer->address;
    struct wire_packet decoded;

    from.port = (uint16_t)record_get(packet, K_PORT);
    if (!wire_decode(datagram, &decoded))
        note_sent(script, &decoded);
    testbed_deliver(script->testbed, packet->host, &from, packet->host->address.port, datagram);
}

void peer_send(struct script *script, struct record *packet)
{
    wire_frame(&packet->packet, 0);
    g_autoptr(GByteArray) datagram = wire_encode(&packet->packet, (struct srdlab_bytes){0});

    peer_send_as(script, packet, (struct srdlab_bytes){datagram->data, datagram->len});
}
