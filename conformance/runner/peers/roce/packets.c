#include "packets.h"

#include "common/text.h"
#include "runner/steps/injection.h"

#include <string.h>

enum {
    SOURCE_PORT = 49152,
    SHORTEST_RNR_TIMER = 1,
    CNP_SIZE = 16, /* of its payload, which is reserved */
};

struct record *packet_new(struct script *script, const struct connection *connection,
                          enum roce_operation type)
{
    struct record *packet = record_new(script->testbed, connection->host, type);
    guint index = 0;

    g_ptr_array_find(peers_of(script)->connections, connection, &index);
    packet->handle = index + 1;
    packet->peer = connection->peer;
    packet->packet = (struct wire_packet){type, .f = {
                                                    [F_PSN] = connection->next_psn,
                                                    [F_DEST_QP] = connection->number,
                                                    [F_IMMEDIATE] = SRDLAB_NONE,
                                                    [R_PART] = PART_ONLY,
                                                    [R_MIGRATED] = true,
                                                    [R_PKEY] = ROCE_DEFAULT_PKEY,
                                                }};
    record_set(packet, K_PORT, SOURCE_PORT);
    return packet;
}

/* The peers' memory holds a pattern, and each 64-bit word of it holds its own address for an
 * atomic. */
void packet_make_response(struct record *response, const struct connection *connection,
                          const struct record *request, uint64_t psn, uint64_t verdict)
{
    uint64_t *f = response->packet.f;
    uint64_t mtu = connection->attributes.path_mtu;

    f[F_PSN] = psn;
    f[R_VERDICT] = verdict;
    f[R_CODE] = verdict == ROCE_RNR ? SHORTEST_RNR_TIMER : ROCE_NO_CREDITS;
    f[R_MSN] = connection_msn(connection, psn - (verdict != STATUS_SUCCESS));
    if (request && response->about == ROCE_ATOMIC_ACK)
        f[R_ORIGINAL] = record_get(request, F_ADDRESS);
    if (!request || response->about != ROCE_READ_RESPONSE)
        return;
    uint64_t index = psn - record_get(request, F_PSN);
    uint64_t length = record_get(request, R_LENGTH);
    uint64_t offset = MIN(index * mtu, length);

    f[R_PART] = roce_part_at(index, roce_packets_for(length, mtu));
    record_set_data(response,
                    pattern_at(record_get(request, F_ADDRESS) + offset, MIN(length - offset, mtu)));
}

void packet_send(struct script *script, struct record *packet)
{
    struct srdlab_address from = packet->peer->address;

    roce_fields_frame(&packet->packet, false);
    g_autoptr(GByteArray) datagram = roce_fields_encode(&packet->packet);

    from.port = (uint16_t)record_get(packet, K_PORT);
    roce_seal(datagram, &from, &packet->host->address);
    injection_send(script, packet, (struct srdlab_bytes){datagram->data, datagram->len});
}

static void set_fields(struct script *script, struct record *packet)
{
    const GArray *arguments = script->step->arguments;

    for (guint i = 0; i < arguments->len; i++) {
        const struct argument *argument = AT(arguments, struct argument, i);

        if (argument->key <= K_PORT && argument->key != F_PSN)
            record_set(packet, argument->key, script_value(script, argument));
    }
}

/* What follows from the fields that were given. */
static void complete_request(struct script *script, struct record *request,
                             struct connection *connection)
{
    const struct record *region = script_record(script, K_REGION);
    uint64_t mtu = connection->attributes.path_mtu;
    uint64_t *f = request->packet.f;
    bool is_last = f[R_PART] & PART_LAST;

    if (request->about == ROCE_SEND || request->about == ROCE_WRITE)
        record_set_data(request, script_payload(script, is_last ? DEFAULT_SIZE : mtu));
    if (region) {
        f[F_ADDRESS] = record_get(region, F_ADDRESS) + script_number(script, K_OFFSET, 0);
        f[F_RKEY] = record_get(region, F_RKEY);
    }
    f[R_ACK_REQUEST] = is_last;
    f[R_OPERAND] = 1;
    f[R_LENGTH] = script_number(script, R_LENGTH,
                                request->about == ROCE_READ
                                    ? DEFAULT_SIZE
                                    : request->packet.body.size + (is_last ? 0 : mtu));
    connection->next_psn =
        f[F_PSN] + (request->about == ROCE_READ ? roce_packets_for(f[R_LENGTH], mtu) : 1);
}

static void compose(struct script *script, struct record *packet, struct connection *connection)
{
    const struct record *request = script_record(script, K_OF);
    const struct argument *given = statement_argument(script->step, F_PSN);
    bool is_request = roce_is_request(packet->about);
    uint64_t psn = is_request ? connection->next_psn : connection->attributes.send_psn;

    psn = request ? record_get(request, F_PSN) : psn;
    psn = given ? connection_psn(script, connection, given, !is_request) : psn;
    record_set(packet, F_PSN, psn);
    if (roce_is_response(packet->about))
        packet_make_response(packet, connection, request, psn,
                             script_number(script, R_VERDICT, STATUS_SUCCESS));
    set_fields(script, packet);
    if (is_request)
        complete_request(script, packet, connection);
    else if (packet->about == ROCE_CNP)
        record_set_data(packet, g_bytes_new_take(g_malloc0(CNP_SIZE), CNP_SIZE));
}

static void copy(struct script *script, struct record *packet, const struct connection *connection)
{
    const struct record *model = script_record(script, K_COPY);
    const struct argument *psn = statement_argument(script->step, F_PSN);

    memcpy(packet->packet.f, model->packet.f, sizeof packet->packet.f);
    record_set(packet, F_DEST_QP, connection->number);
    record_set_data(packet, g_bytes_new(model->packet.body.data, model->packet.body.size));
    if (psn)
        record_set(packet, F_PSN,
                   connection_psn(script, connection, psn, !roce_is_request(packet->about)));
}

static void send_step(struct script *script, struct record *packet, struct srdlab_bytes datagram)
{
    injection_prepare(script, packet, datagram.size);
    injection_send(script, packet, datagram);
}

static void remember(const struct script *script, struct connection *connection,
                     const struct record *packet)
{
    uint64_t psn = record_get(packet, F_PSN);

    if (roce_is_request(packet->about)) {
        struct injected *injected =
            key_table_get(connection->injected, NULL, psn, sizeof *injected);

        injected->serial = script->last_serial;
    } else if (roce_is_response(packet->about)) {
        connection_expect(connection, psn + (record_get(packet, R_VERDICT) == STATUS_SUCCESS));
    }
}

void packet_inject(struct script *script)
{
    struct connection *connection = connection_of_step(script);
    struct record *packet = packet_new(script, connection, script->step->about);
    bool has_payload = packet->about == ROCE_SEND || packet->about == ROCE_WRITE;

    packet->peer = script_host(script, K_FROM, connection->peer->index);
    if (script_has(script, K_COPY))
        copy(script, packet, connection);
    else
        compose(script, packet, connection);
    if ((script_has(script, K_DATA) || script_has(script, K_SIZE)) &&
        (!has_payload || script_has(script, K_COPY)))
        record_set_data(packet, script_payload(script, 0));
    set_fields(script, packet);
    roce_fields_frame(&packet->packet, script_has(script, R_COMPARE) ||
                                           packet->packet.f[R_OPCODE] == ROCE_COMPARE_AND_SWAP);
    set_fields(script, packet); /* what the scenario says beats what was derived */
    g_autoptr(GByteArray) datagram = roce_fields_encode(&packet->packet);

    injection_damage(script, packet, datagram);
    remember(script, connection, packet);
    send_step(script, packet, (struct srdlab_bytes){datagram->data, datagram->len});
    script_bind(script, packet);
}

void packet_inject_raw(struct script *script)
{
    struct record *packet = packet_new(script, connection_of_step(script), ROCE_SEND);
    g_autoptr(GBytes) datagram = script_payload(script, 0);

    packet->peer = script_host(script, K_FROM, HOST_PEER);
    set_fields(script, packet);
    send_step(script, packet, bytes_view(datagram));
    record_unref(packet);
}
