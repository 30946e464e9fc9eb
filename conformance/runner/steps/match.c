#include "match.h"

#include "common/text.h"
#include "peer.h"

struct match match_new(unsigned about)
{
    return (struct match){.about = about,
                          .conditions = g_array_new(false, false, sizeof(struct condition))};
}

void match_require(struct match *match, unsigned key, enum comparison comparison, uint64_t value)
{
    struct condition condition = {key, comparison, value, 0, false};

    g_array_append_val(match->conditions, condition);
}

static void require_same(struct match *match, const struct record *model, unsigned key)
{
    match_require(match, key, EQUAL, record_get(model, key));
}

static void require_message(struct match *match, const struct record *packet)
{
    require_same(match, packet, F_SRC_QP);
    match->peer = packet->peer;
    if (packet->about == WIRE_WRITE)
        match_require(match, K_WRITTEN, EQUAL, record_get(packet, F_EXTENT));
    else if (!match->data)
        match->data = g_bytes_new(packet->packet.body.data, packet->packet.body.size);
}

static void require_arguments(struct match *match, struct script *script)
{
    const struct statement *step = script->step;

    for (guint i = 0; i < step->arguments->len; i++) {
        const struct argument *argument = AT(step->arguments, struct argument, i);

        if (!statement_matches_on(step, argument->key))
            continue;
        struct condition condition = {
            argument->key, argument->comparison, script_value(script, argument),
            argument->key == K_PORT ? script_number(script, K_MODULO, 0) : 0,
            argument->number->relative};

        g_array_append_val(match->conditions, condition);
    }
    if (script_has(script, K_CONTEXT) || match->about == ABOUT_VERDICT)
        match_require(match, F_TOKEN, EQUAL, peer_token(script, false));
}

void match_init(struct match *match, struct script *script)
{
    const struct statement *step = script->step;
    struct record *qp = script_record(script, K_QP);
    struct record *wr = script_record(script, K_WR);
    const struct record *like = script_record(script, K_LIKE);
    const struct record *of = script_record(script, K_OF);
    unsigned peer_key = step->about == ABOUT_RECEIVED ? K_FROM : K_TO;

    *match =
        match_new(step->verb == DO_ANSWER && step->about == WIRE_GRANT ? WIRE_OPEN : step->about);
    match->host = script_has(script, K_ON) ? script_host(script, K_ON, 0) : NULL;
    match->peer = script_has(script, peer_key) ? script_host(script, peer_key, 0) : NULL;
    match->qp = qp ? record_ref(qp) : NULL;
    match->wr = wr ? record_ref(wr) : NULL;
    match->data = script_bytes(script, K_DATA);
    require_arguments(match, script);
    if (like && (like->about == WIRE_OPEN || match->about == WIRE_GRANT)) {
        require_same(match, like, F_NONCE);
    } else if (like) {
        require_same(match, like, F_TOKEN);
        if (match->about != WIRE_RESET && match->about != WIRE_PROBE && match->about != WIRE_CLOCK)
            require_same(match, like, F_PSN);
    }
    if (match->about == ABOUT_RECEIVED && of)
        require_message(match, of);
    if (match->about == ABOUT_VERDICT) {
        const struct argument *psn = statement_argument(step, F_PSN);

        match->psn = psn || !of ? peer_value(script, psn, false) : record_get(of, F_PSN);
        match->after_serial =
            scripted_peer_last_sent(script->peer, peer_token(script, false), match->psn);
    }
}

void match_clear(struct match *match)
{
    record_unref(match->qp);
    record_unref(match->wr);
    g_bytes_unref(match->data);
    g_array_unref(match->conditions);
}

bool match_concerns(const struct match *match, const struct record *record)
{
    switch (match->about) {
    case ABOUT_ANYTHING:
        return true;
    case ABOUT_PACKET:
        return record->about < WIRE_TYPE_END;
    case ABOUT_DATA:
        return wire_is_data(record->packet.type);
    case ABOUT_VERDICT:
        return record->about == WIRE_ACK;
    default:
        return record->about == match->about;
    }
}

bool match_is_of_wr(const struct record *record, const struct record *wr)
{
    if (record->about >= WIRE_TYPE_END)
        return record->handle == wr->handle;
    if (wr->about == WIRE_SEND)
        return (record->about == WIRE_SEND || record->about == WIRE_UD) &&
               bytes_equal(record->packet.body, wr->packet.body);
    return wire_plain_type(record->about) == wr->about &&
           record_get(record, F_ADDRESS) - record_get(wr, F_ADDRESS) <= record_get(wr, K_SIZE);
}

bool condition_holds(const struct condition *condition, uint64_t value, uint64_t first_psn)
{
    uint64_t wanted = (condition->relative ? first_psn : 0) + condition->value;

    if (condition->modulus > 0) {
        value %= condition->modulus;
        wanted %= condition->modulus;
    }
    return comparison_holds(value, condition->comparison, wanted);
}

bool match_holds(const struct match *match, const struct record *record)
{
    uint64_t verdict = 0;

    if (!match_concerns(match, record) || record->serial <= match->after_serial)
        return false;
    if (match->about == ABOUT_VERDICT && !wire_verdict_for(&record->packet, match->psn, &verdict))
        return false;
    for (guint i = 0; i < match->conditions->len; i++) {
        const struct condition *condition = AT(match->conditions, struct condition, i);
        uint64_t value = condition->key == K_IS ? verdict : record_get(record, condition->key);

        if (!condition_holds(condition, value, record->first_psn))
            return false;
    }
    return (!match->host || record->host == match->host) &&
           (!match->peer || record->peer == match->peer) &&
           (!match->qp || record->qp == match->qp->handle) &&
           (!match->wr || match_is_of_wr(record, match->wr)) &&
           (!match->data || bytes_equal(record->packet.body, bytes_view(match->data)));
}
