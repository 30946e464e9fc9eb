#include "roce_peers.h"

#include "answers.h"
#include "packets.h"

static void *create(const struct scenario *scenario)
{
    struct roce_peers *peers = g_new0(struct roce_peers, 1);

    (void)scenario;
    peers->connections = g_ptr_array_new_with_free_func(connection_free);
    return peers;
}

static void free_peers(void *pointer)
{
    struct roce_peers *peers = pointer;

    roce_answers_clear(peers);
    g_ptr_array_unref(peers->connections);
    g_free(peers);
}

static void observe(struct script *script, struct record *record)
{
    if (!record_is_packet(record))
        return;
    connection_observe(script, record);
    if (roce_is_request(record->about))
        roce_answers_observe(script, record);
}

static void address(struct script *script, struct host *host, struct host *to,
                    const struct record *qp, struct ah_choice choice,
                    struct srdlab_request *request)
{
    (void)choice;
    (void)request;
    if (connection_get(script, host, to, qp)->peer != to && script_has(script, K_TO))
        script_error(script, ERROR_INPUT, "that QP is connected to another host");
}

static GBytes *operands(struct script *script)
{
    const uint64_t words[] = {GUINT64_TO_BE(script_number(script, R_OPERAND, 1)),
                              GUINT64_TO_BE(script_number(script, R_COMPARE, 0))};

    return g_bytes_new(words, script_has(script, R_COMPARE) ? sizeof words : sizeof words[0]);
}

/* Only a response since the request was last injected counts. */
static void await_verdict(struct script *script, struct match *match)
{
    const struct connection *connection = connection_of_step(script);
    const struct argument *psn = statement_argument(script->step, F_PSN);

    match->first_psn = connection->attributes.receive_psn;
    match->psn = psn ? connection_psn(script, connection, psn, false)
                     : record_get(script_record(script, K_OF), F_PSN);
    const struct injected *injected = key_table_find(connection->injected, NULL, match->psn);
    struct condition same_qp = {F_DEST_QP, EQUAL, connection->attributes.dest_qp,
                                .is_implied = true};

    match->after_serial = injected ? injected->serial : 0;
    g_array_append_val(match->conditions, same_qp);
}

static uint64_t first_psn(const struct script *script, const struct record *packet)
{
    const struct connection *connection = connection_of_packet(script, packet);
    bool is_from_iut = packet->serial > 0;

    return connection
               ? connection_first_psn(connection, roce_is_request(packet->about) == is_from_iut)
               : NEVER;
}

static void refine_match(struct script *script, struct match *match)
{
    const struct record *like = script_record(script, K_LIKE);
    const struct record *of = script_record(script, K_OF);

    if (like) {
        match_require_same(match, like, F_PSN);
        match->first_psn = first_psn(script, like);
    }
    if (match->about == ABOUT_VERDICT)
        await_verdict(script, match);
    if (match->about == ABOUT_RECEIVED && of && of->about == ROCE_SEND && !match->data)
        match->data = g_bytes_new(of->packet.body.data, of->packet.body.size);
}

const struct peer_ops roce_peer_ops = {
    .create = create,
    .free = free_peers,
    .steps =
        {
            [DO_CONNECT] = connection_renew,
            [DO_INJECT] = packet_inject,
            [DO_INJECT_RAW] = packet_inject_raw,
            [DO_ANSWER] = roce_answers_add,
            [DO_ANSWER_OFF] = roce_answers_off,
        },
    .observe = observe,
    .address = address,
    .operands = operands,
    .refine_match = refine_match,
    .first_psn = first_psn,
};
