#include "connections.h"

#include "common/text.h"

#include <inttypes.h>

enum {
    DEFAULT_PATH_MTU = 1024,
    SCRIPTED_TIMEOUT = 20,  /* 4.3 s, so that no timer runs out unless a test wants it */
    NETWORK_TIMEOUT = 14,   /* 67 ms */
    DEFAULT_RNR_TIMER = 12, /* 0.64 ms */
    DEFAULT_MAX_RD_ATOMIC = 4,
    PSN_STEP = 1000, /* so that the last digits in a transcript count from the start */
};

void connection_free(void *pointer)
{
    struct connection *connection = pointer;

    g_hash_table_unref(connection->injected);
    g_array_unref(connection->message_ends);
    g_free(connection);
}

static uint64_t attribute(struct script *script, unsigned key, uint64_t otherwise)
{
    return script->step->verb == DO_CONNECT ? script_number(script, key, otherwise) : otherwise;
}

static uint64_t random_psn(struct script *script)
{
    return prng_next(&script->testbed->prng) % (ROCE_WRAP / PSN_STEP) * PSN_STEP;
}

static struct srdlab_request read_attributes(struct script *script)
{
    struct srdlab_request request = protocol_blank_request(SRDLAB_CONNECT_QP);
    uint64_t mtu = attribute(script, K_PATH_MTU, DEFAULT_PATH_MTU);

    request.send_psn = attribute(script, K_SEND_PSN, random_psn(script));
    request.receive_psn = attribute(script, K_RECEIVE_PSN, random_psn(script));
    request.timeout = attribute(script, K_TIMEOUT,
                                script->scenario->has_network ? NETWORK_TIMEOUT : SCRIPTED_TIMEOUT);
    request.retry_cnt = attribute(script, K_RETRY_CNT, ROCE_FOREVER);
    request.rnr_retry = attribute(script, K_RNR_RETRY, ROCE_FOREVER);
    request.min_rnr_timer = attribute(script, K_MIN_RNR_TIMER, DEFAULT_RNR_TIMER);
    request.max_rd_atomic = attribute(script, K_MAX_RD_ATOMIC, DEFAULT_MAX_RD_ATOMIC);
    request.path_mtu = MAX(mtu, ROCE_LEAST_MTU);
    if (mtu < ROCE_LEAST_MTU || mtu & (mtu - 1))
        script_error(script, ERROR_INPUT, "path_mtu is 256, 512, 1024, 2048 or 4096");
    if (mtu + ROCE_MOST_HEADERS > script->scenario->mtu)
        script_error(script, ERROR_INPUT, "a path_mtu of %" PRIu64 " needs a larger 'mtu'", mtu);
    if (request.max_rd_atomic == 0)
        script_error(script, ERROR_INPUT, "max_rd_atomic is at least 1");
    return request;
}

static struct connection *add(struct script *script, struct host *host, struct host *peer,
                              uint64_t number, struct srdlab_request *request)
{
    struct connection *connection = g_new(struct connection, 1);

    request->address = peer->address;
    bool is_made = testbed_call(script->testbed, host, request, NULL);

    *connection = (struct connection){
        host,
        host->starts,
        number,
        peer,
        *request,
        .is_made = is_made,
        .next_psn = request->receive_psn,
        .injected = key_table_new(g_free),
        .message_ends = g_array_new(false, false, sizeof(uint64_t)),
        .expected = request->send_psn,
    };
    g_ptr_array_add(peers_of(script)->connections, connection);
    return connection;
}

/* A scripted peer has a new QP for each connection. Two IUTs get the same attributes. */
static struct connection *make(struct script *script, struct host *host, struct host *to,
                               const struct record *qp)
{
    struct srdlab_request request = read_attributes(script);
    struct srdlab_request reverse = request;

    if (host == to || (to->iut && script->scenario->hosts > 2))
        script_error(script, ERROR_INPUT,
                     "a RoCE network has two hosts, and each sends to the other");
    request.qp = script_handle(script, qp, host);
    request.dest_qp = to->iut ? to->first_qp : PEER_QP + peers_of(script)->connections->len;
    reverse.dest_qp = host->first_qp;
    reverse.send_psn = request.receive_psn;
    reverse.receive_psn = request.send_psn;
    if (to->iut)
        add(script, to, host, to->first_qp, &reverse);
    return add(script, host, to, qp ? record_get(qp, K_NUMBER) : host->first_qp, &request);
}

static struct connection *find(const struct script *script, const struct host *host,
                               uint64_t handle)
{
    const GPtrArray *all = peers_of(script)->connections;

    for (guint i = all->len; i-- > 0;) {
        struct connection *connection = all->pdata[i];

        if (connection->is_made && connection->host == host && connection->attributes.qp == handle)
            return connection->host_starts == host->starts ? connection : NULL;
    }
    return NULL;
}

void connection_renew(struct script *script)
{
    struct host *host = script_acting_host(script);
    struct host *to = script_destination(script, host);
    struct record *qp = script_record(script, K_QP);

    if (to->iut && find(script, to, 0) &&
        (script_has(script, K_SEND_PSN) || script_has(script, K_RECEIVE_PSN)))
        script_error(script, ERROR_INPUT,
                     "only the first connection of two IUTs can choose its PSNs, since a later one "
                     "might take the packets of an earlier one for its own");
    make(script, host, to, qp);
    if (qp && !qp->destroyed)
        qp->has_failed = false;
}

struct connection *connection_get(struct script *script, struct host *host, struct host *to,
                                  const struct record *qp)
{
    struct connection *connection = find(script, host, qp ? qp->handle : 0);
    struct srdlab_request fail_again = protocol_blank_request(SRDLAB_FAIL_QP);

    if (connection)
        return connection;
    connection = make(script, host, to, qp);
    /* Only the step 'connect' takes a QP out of the error state. */
    fail_again.qp = connection->attributes.qp;
    if (qp && qp->has_failed)
        testbed_call(script->testbed, host, &fail_again, NULL);
    return connection;
}

struct connection *connection_of_packet(const struct script *script, const struct record *packet)
{
    const GPtrArray *all = peers_of(script)->connections;

    /* A packet's record has no other use for its handle. */
    return record_is_packet(packet) && packet->handle > 0 ? all->pdata[packet->handle - 1] : NULL;
}

struct connection *connection_of_step(struct script *script)
{
    static const unsigned keys[] = {K_OF, K_COPY, K_LIKE};
    struct host *hosts = script->testbed->hosts;

    for (size_t i = 0; i < G_N_ELEMENTS(keys) && !script_has(script, K_QP); i++) {
        const struct record *packet = script_record(script, keys[i]);

        if (packet && connection_of_packet(script, packet))
            return connection_of_packet(script, packet);
    }
    return connection_get(script, &hosts[HOST_IUT], &hosts[HOST_PEER], script_record(script, K_QP));
}

static void count_message(struct connection *connection, const struct record *request)
{
    GArray *ends = connection->message_ends;
    uint64_t psn = record_get(request, F_PSN);

    if (!(record_get(request, R_PART) & PART_LAST) ||
        (ends->len > 0 && (int64_t)(psn - connection->counted) < 0))
        return;
    g_array_append_val(ends, psn);
    /* A request for the rest of a READ has one of these PSNs, and is no new message. */
    connection->counted =
        psn + (request->about == ROCE_READ ? roce_packets_for(record_get(request, R_LENGTH),
                                                              connection->attributes.path_mtu)
                                           : 1);
}

void connection_observe(struct script *script, struct record *packet)
{
    const GPtrArray *all = peers_of(script)->connections;
    bool is_request = roce_is_request(packet->about);

    packet->first_psn = packet->qp = NEVER;
    for (guint i = all->len; i-- > 0;) {
        struct connection *connection = all->pdata[i];
        uint64_t first = connection_first_psn(connection, is_request);

        if (connection->peer != packet->peer ||
            connection->attributes.dest_qp != record_get(packet, F_DEST_QP))
            continue;
        packet->handle = i + 1;
        packet->qp = connection->attributes.qp;
        packet->first_psn = first;
        record_set(packet, F_PSN,
                   first + (uint64_t)(int64_t)roce_distance(first, record_get(packet, F_PSN)));
        if (is_request)
            count_message(connection, packet);
        return;
    }
}

uint64_t connection_msn(const struct connection *connection, uint64_t psn)
{
    const GArray *ends = connection->message_ends;
    guint count = ends->len;

    while (count > 0 && (int64_t)(*AT(ends, uint64_t, count - 1) - psn) > 0)
        count--;
    return count % ROCE_WRAP;
}

uint64_t connection_psn(struct script *script, const struct connection *connection,
                        const struct argument *psn, bool iut_requests)
{
    return script_value(script, psn) +
           (psn->number->relative ? connection_first_psn(connection, iut_requests) : 0);
}
