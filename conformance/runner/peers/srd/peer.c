#include "peer.h"

#include "runner/steps/injection.h"

void peer_observe(struct script *script, struct record *record)
{
    if (record_is_packet(record))
        scripted_peer_on_received(peers_of(script)->state, &record->packet,
                                  record_get(record, K_TIME));
    record->first_psn =
        scripted_peer_first_psn(peers_of(script)->state, record_get(record, F_TOKEN));
}

void peer_use_context(struct script *script, const struct record *grant, bool iut_sends)
{
    peers_of(script)->tokens[grant->peer->index][iut_sends] = record_get(grant, F_TOKEN);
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
    uint64_t token = peers_of(script)->tokens[host->index][iut_sends];

    if (token == 0)
        script_error(script, ERROR_INPUT, "this needs a context: '%s' makes one",
                     iut_sends ? "grant" : "open");
    return token;
}

uint64_t peer_psn(struct script *script, const struct expression *expression, bool iut_sends)
{
    uint64_t first = expression->relative ? scripted_peer_first_psn(peers_of(script)->state,
                                                                    peer_token(script, iut_sends))
                                          : 0;

    if (first == NEVER)
        script_error(script, ERROR_INPUT, "a relative PSN needs a context that a GRANT began");
    return first + script_evaluate(script, expression);
}

uint64_t peer_value(struct script *script, const struct argument *argument, bool iut_sends)
{
    return argument->number->relative ? peer_psn(script, argument->number, iut_sends)
                                      : script_value(script, argument);
}

struct record *peer_make_packet(struct script *script, enum wire_type type, struct host *from,
                                const struct record *trigger)
{
    struct testbed *testbed = script->testbed;
    struct host *iut = &testbed->hosts[HOST_IUT];
    struct record *record = record_new(testbed, iut, type);
    const struct peer_settings settings = {
        .service_port = from->address.port,
        .dest_qp = iut->first_qp,
        .qkey = DEFAULT_QKEY,
        .idle = iut->timers.idle,
        .max_packet = address_udp_room(&iut->address, testbed->scenario->mtu),
        .extensions = testbed->scenario->extensions,
    };

    record->peer = from;
    record->packet.type = type;
    record_set(record, K_PORT, scripted_peer_next_port(peers_of(script)->state));
    scripted_peer_fill(peers_of(script)->state, &record->packet, trigger ? &trigger->packet : NULL,
                       &settings, &testbed->prng);
    if (wire_plain_type(type) == WIRE_RESPONSE && trigger)
        record_set_data(record,
                        pattern_at(record_get(trigger, F_ADDRESS), record_get(trigger, F_EXTENT)));
    return record;
}

void peer_add_ecn(const struct script *script, struct record *packet)
{
    enum wire_type type = packet->packet.type;
    uint64_t *f = packet->packet.f;
    uint64_t granted = scripted_peer_extensions(peers_of(script)->state, f[F_TOKEN]);

    if (!(granted & script->scenario->extensions & EXTENSION_ECN) || wire_is_stateless(type))
        return;
    if (wire_is_data(type) || type == WIRE_ACK || type == WIRE_RESPONSE)
        record_set(packet, K_ECN, ECN_ECT0);
    if (type == WIRE_ACK)
        record_set(packet, F_CE_COUNT,
                   (uint32_t)(scripted_peer_ce_count(peers_of(script)->state, f[F_TOKEN]) +
                              record_get(packet, F_MARKED)));
}

uint64_t peer_clock(const struct script *script)
{
    return scripted_clock_read(&peers_of(script)->clock, script->testbed->clock.now);
}

void peer_set_clock(struct script *script)
{
    uint64_t value = script_number(script, K_VALUE, peer_clock(script));
    uint64_t forward = script_number(script, K_FORWARD, 0);

    peers_of(script)->clock = (struct scripted_clock){
        .since = script->testbed->clock.now,
        .value = value + MIN(forward, UINT64_MAX - value),
        .speed = script_number(script, K_SPEED, peers_of(script)->clock.speed),
    };
}

bool peer_has_stateless_header(const struct script *script, const struct record *packet)
{
    uint64_t on = packet->about == WIRE_OPEN ? script->scenario->extensions
                                             : scenario_known_extensions(script->scenario);

    return wire_extensions(&packet->packet) & on & EXTENSION_STATELESS;
}

/* Each clock comes with a cookie of its own, so that the monitor can tell which one the IUT keeps.
 */
void peer_add_stateless(const struct script *script, struct record *packet, uint64_t lease)
{
    enum wire_type type = packet->packet.type;
    uint64_t *f = packet->packet.f;
    uint64_t now = script->testbed->clock.now;

    if (wire_is_request(type)) {
        f[F_COOKIE] = scripted_peer_cookie(peers_of(script)->state, f[F_TOKEN]);
    } else if (wire_is_stateless(type) ||
               (type == WIRE_GRANT && peer_has_stateless_header(script, packet))) {
        f[F_CLOCK] = peer_clock(script);
        f[F_COOKIE] = prng_mix(f[F_TOKEN], f[F_CLOCK]);
    }
    if (type == WIRE_STATELESS_WRITE)
        f[F_EXPIRES] = scripted_peer_iut_clock(peers_of(script)->state, f[F_TOKEN], now) + lease;
}

static bool gives_rnr(const struct wire_packet *packet)
{
    bool found = packet->type == WIRE_ACK && packet->f[F_VERDICT] == STATUS_RNR;

    for (size_t i = 0; i < wire_range_count(packet); i++)
        found |= wire_range_at(packet, i).verdict == STATUS_RNR;
    return found;
}

void peer_send_as(struct script *script, const struct record *packet, struct srdlab_bytes datagram)
{
    struct wire_packet decoded;

    if (!wire_decode_with(datagram, scenario_known_extensions(script->scenario), &decoded)) {
        scripted_peer_on_sent(peers_of(script)->state, &decoded, script->last_serial);
        script->rnrs_sent += gives_rnr(&decoded);
    }
    injection_send(script, packet, datagram);
}

void peer_send(struct script *script, struct record *packet)
{
    peer_add_ecn(script, packet);
    peer_add_stateless(script, packet, 0);
    if (peer_has_stateless_header(script, packet))
        record_set(packet, F_HLEN, WIRE_STATELESS_HANDSHAKE);
    g_autoptr(GByteArray) datagram = wire_build(&packet->packet);

    peer_send_as(script, packet, (struct srdlab_bytes){datagram->data, datagram->len});
}
