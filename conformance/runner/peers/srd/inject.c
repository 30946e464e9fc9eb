#include "inject.h"

#include "common/text.h"
#include "peer.h"
#include "runner/steps/inbox.h"
#include "runner/steps/injection.h"

#include <string.h>

static bool is_reply(enum wire_type type)
{
    return wire_is_reply(type) && type != WIRE_GRANT;
}

/* `like` is the next transmission of a packet, and `copy` a duplicate of the same one. */
static void copy_fields(struct record *packet, const struct record *model, bool is_copy)
{
    uint64_t *f = packet->packet.f;
    uint64_t fresh_path = f[F_PATH];
    uint64_t service_port = f[F_SERVICE_PORT];

    memcpy(f, model->packet.f, sizeof model->packet.f);
    f[F_SERVICE_PORT] = service_port;
    record_set_data(packet, g_bytes_new(model->packet.body.data, model->packet.body.size));
    if (is_copy) {
        record_set(packet, K_PORT, record_get(model, K_PORT));
        record_set(packet, K_ECN, record_get(model, K_ECN));
        return;
    }
    f[F_PATH] = fresh_path;
    f[F_ATTEMPT] = (uint8_t)(f[F_ATTEMPT] + 1);
}

static void place_in_context(struct script *script, struct record *packet)
{
    enum wire_type type = packet->packet.type;
    uint64_t *f = packet->packet.f;

    if (script_has(script, F_TOKEN) && !script_has(script, K_CONTEXT))
        f[F_TOKEN] = script_number(script, F_TOKEN, 0);
    else
        f[F_TOKEN] = peer_token(script, is_reply(type));
    uint64_t first = scripted_peer_first_psn(peers_of(script)->state, f[F_TOKEN]);

    f[F_FLOOR] = first == NEVER ? 0 : first;
    f[F_PSN] =
        is_reply(type) ? f[F_FLOOR] : scripted_peer_next_psn(peers_of(script)->state, f[F_TOKEN]);
}

static struct record *begin(struct script *script, enum wire_type type,
                            const struct record *trigger)
{
    const struct record *model =
        script_record(script, script_has(script, K_COPY) ? K_COPY : K_LIKE);
    const struct record *context = script_record(script, K_CONTEXT);
    const struct record *known = trigger ? trigger : model;

    known = known ? known : context;
    bool has_peer = known && known->peer && !known->peer->iut;
    struct host *from = script_host(script, K_FROM, has_peer ? known->peer->index : HOST_PEER);
    struct record *packet = peer_make_packet(script, type, from, trigger);

    if (model)
        copy_fields(packet, model, script_has(script, K_COPY));
    if ((wire_is_data(type) || type == WIRE_PROBE || is_reply(type)) &&
        ((!model && !trigger) || context))
        place_in_context(script, packet);
    return packet;
}

static void set_ranges(struct script *script, struct record *ack, const GArray *ranges)
{
    GByteArray *body = g_byte_array_new();
    uint64_t *floor = &ack->packet.f[F_FLOOR];

    for (guint i = 0; i < ranges->len; i++) {
        const struct range_expression *given = AT(ranges, struct range_expression, i);
        struct wire_range range = {.first = peer_psn(script, given->first, true)};

        range.last = given->last ? peer_psn(script, given->last, true) : range.first;
        range.verdict = script_evaluate(script, given->verdict);
        if (i == 0 && !script_has(script, F_FLOOR))
            *floor = MIN(*floor, MIN(range.first, range.last));
        if (range.verdict > UINT8_MAX || !wire_range_append(body, *floor, range))
            script_error(script, ERROR_INPUT,
                         "a range lies within 65,535 above the floor, and its verdict is one byte");
    }
    record_set_data(ack, g_byte_array_free_to_bytes(body));
}

static void set_body(struct script *script, struct record *packet)
{
    enum wire_type type = wire_plain_type(packet->packet.type);
    const struct argument *ranges = statement_argument(script->step, K_RANGES);
    bool has_message = type == WIRE_SEND || type == WIRE_WRITE || type == WIRE_UD;

    if (ranges)
        set_ranges(script, packet, ranges->ranges);
    else if (script_has(script, K_DATA) || script_has(script, K_SIZE) ||
             (has_message && !packet->bytes))
        record_set_data(packet, script_payload(script, DEFAULT_SIZE));
    else if (type == WIRE_RESPONSE && packet->packet.f[F_VERDICT] != WIRE_ACCEPTED)
        record_set_data(packet, g_bytes_new(NULL, 0));
}

static void set_fields(struct script *script, struct record *packet)
{
    const GArray *arguments = script->step->arguments;

    for (guint i = 0; i < arguments->len; i++) {
        const struct argument *argument = AT(arguments, struct argument, i);

        if (argument->key <= K_PORT)
            record_set(packet, argument->key,
                       peer_value(script, argument, is_reply(packet->packet.type)));
    }
    /* Last, since `immediate`, `marked` and `ce_count` set flags too. */
    packet->packet.f[F_FLAGS] = script_number(script, F_FLAGS, packet->packet.f[F_FLAGS]);
}

/* What follows from the fields that were given. */
static void derive_fields(struct script *script, struct record *packet)
{
    const struct record *region = script_record(script, K_REGION);
    enum wire_type type = wire_plain_type(packet->packet.type);
    uint64_t *f = packet->packet.f;

    if (region) {
        f[F_ADDRESS] = record_get(region, F_ADDRESS) + script_number(script, K_OFFSET, 0);
        f[F_RKEY] = record_get(region, F_RKEY);
    }
    if (script_number(script, K_UNSOLICITED, false))
        f[F_FLAGS] |= WIRE_UNSOLICITED;
    if (f[F_EXTENT] == 0 && (type == WIRE_READ || f[F_FLAGS] & WIRE_IMMEDIATE))
        f[F_EXTENT] = type == WIRE_READ ? DEFAULT_SIZE : packet->packet.body.size;
    if (!wire_has_field(packet->packet.type, F_LAG) || script_has(script, F_LAG))
        return;
    if (!script_has(script, F_FLOOR))
        f[F_FLOOR] = MAX(MIN(f[F_FLOOR], f[F_PSN]),
                         scripted_peer_lowest_floor(peers_of(script)->state, f[F_TOKEN], f[F_PSN]));
    f[F_LAG] = f[F_PSN] - f[F_FLOOR];
    if (f[F_LAG] > UINT16_MAX)
        script_error(script, ERROR_INPUT, "give a floor from 0 to 65,535 below the PSN");
}

static void send_bytes(struct script *script, struct record *packet, struct srdlab_bytes datagram)
{
    injection_prepare(script, packet, datagram.size);
    peer_send_as(script, packet, datagram);
}

/* A smaller `hlen` cuts these bytes short. */
static void append_stateless_header(struct script *script, const struct record *packet,
                                    GByteArray *extra)
{
    struct wire_packet whole = packet->packet;
    uint64_t hlen = script_number(script, F_HLEN, WIRE_STATELESS_HANDSHAKE);
    uint8_t room[WIRE_MAX_EXTRA];

    whole.f[F_HLEN] = WIRE_STATELESS_HANDSHAKE;
    struct srdlab_bytes bytes = wire_extra_bytes(&whole, room);

    g_byte_array_append(extra, bytes.data,
                        (guint)MIN(bytes.size, hlen - MIN(hlen, wire_header_size(whole.type))));
}

/* `flags` alone adds no bytes, so that a scenario can set any flag in a header of the usual size.
 */
static GBytes *extra_header(struct script *script, const struct record *packet)
{
    uint8_t room[WIRE_CE_COUNT_SIZE];
    struct srdlab_bytes count = wire_ce_count_bytes(&packet->packet, room);
    g_autoptr(GBytes) given = script_bytes(script, K_EXTENSION);
    GByteArray *extra = g_byte_array_new();

    if (!script_has(script, F_FLAGS) || script_has(script, F_CE_COUNT))
        g_byte_array_append(extra, count.data, (guint)count.size);
    if (peer_has_stateless_header(script, packet))
        append_stateless_header(script, packet, extra);
    if (given)
        g_byte_array_append(extra, bytes_view(given).data, (guint)bytes_view(given).size);
    return g_byte_array_free_to_bytes(extra);
}

static struct record *build_and_send(struct script *script, enum wire_type type,
                                     const struct record *trigger)
{
    struct record *packet = begin(script, type, trigger);

    set_fields(script, packet);
    if (!script_has(script, K_COPY)) {
        peer_add_ecn(script, packet);
        peer_add_stateless(script, packet,
                           script_number(script, K_LEASE, packet->host->timers.deadline / 2));
    }
    set_fields(script, packet);
    set_body(script, packet);
    derive_fields(script, packet);
    g_autoptr(GBytes) extra = extra_header(script, packet);
    struct srdlab_bytes extension = bytes_view(extra);

    wire_frame(&packet->packet, extension.size);
    set_fields(script, packet); /* what the scenario says beats what was derived */
    g_autoptr(GByteArray) datagram = wire_encode(&packet->packet, extension);

    script->has_overrun |= scripted_peer_overruns(peers_of(script)->state, &packet->packet);
    injection_damage(script, packet, datagram);
    send_bytes(script, packet, (struct srdlab_bytes){datagram->data, datagram->len});
    return packet;
}

void inject_packet(struct script *script)
{
    script_bind(script, build_and_send(script, script->step->about, script_record(script, K_OF)));
}

void inject_raw(struct script *script)
{
    struct record *packet =
        peer_make_packet(script, WIRE_UD, script_host(script, K_FROM, HOST_PEER), NULL);
    g_autoptr(GBytes) datagram = script_payload(script, 0);

    set_fields(script, packet);
    send_bytes(script, packet, bytes_view(datagram));
    record_unref(packet);
}

static struct match match_of(const struct script *script, unsigned about, const struct host *peer)
{
    struct match match = match_new(script, about);

    match.peer = peer;
    return match;
}

void inject_open(struct script *script)
{
    struct record *open = build_and_send(script, WIRE_OPEN, NULL);
    struct match match = match_of(script, WIRE_GRANT, open->peer);

    match_require(&match, F_NONCE, EQUAL, record_get(open, F_NONCE));
    struct record *grant =
        inbox_await(script, &match, requirements_find("SRD-CTX-9"), "answer an OPEN with a GRANT");

    if (grant)
        peer_use_context(script, grant, false);
    script_bind(script, grant);
    match_clear(&match);
    record_unref(open);
}

void inject_grant(struct script *script)
{
    const GArray *granted = scripted_peer_granted_nonces(peers_of(script)->state);
    struct match match = match_of(script, WIRE_OPEN, script_host(script, K_FROM, HOST_PEER));

    for (guint i = 0; i < granted->len; i++)
        match_require(&match, F_NONCE, UNEQUAL, *AT(granted, uint64_t, i));
    struct record *open =
        inbox_await(script, &match, script->step->rule, "send an OPEN with a new nonce");

    if (open && testbed_wait(script->testbed, script_number(script, K_AFTER, 0))) {
        struct record *grant = build_and_send(script, WIRE_GRANT, open);

        peer_use_context(script, grant, true);
        script_bind(script, grant);
    }
    match_clear(&match);
    record_unref(open);
}
