/* What SRD's keys and names add to an expectation. */
#include "peer.h"

#include "common/text.h"
#include "runner/steps/inbox.h"

static void require_message(struct match *match, const struct record *packet)
{
    match_require_same(match, packet, F_SRC_QP);
    match->peer = packet->peer;
    if (packet->about == WIRE_WRITE)
        match_require(match, K_WRITTEN, EQUAL, record_get(packet, F_EXTENT));
    else if (!match->data)
        match->data = g_bytes_new(packet->packet.body.data, packet->packet.body.size);
}

static void require_like(struct match *match, const struct record *like)
{
    if (like->about == WIRE_OPEN || match->about == WIRE_GRANT) {
        match_require_same(match, like, F_NONCE);
        return;
    }
    match_require_same(match, like, F_TOKEN);
    if (match->about != WIRE_RESET && match->about != WIRE_PROBE && match->about != WIRE_CLOCK)
        match_require_same(match, like, F_PSN);
}

static bool carries(const struct record *packet, const struct record *wr)
{
    if (wr->op == SRDLAB_SEND)
        return (packet->about == WIRE_SEND || packet->about == WIRE_UD) &&
               bytes_equal(packet->packet.body, wr->packet.body);
    return (wr->op == SRDLAB_WRITE || wr->op == SRDLAB_READ) &&
           wire_plain_type(packet->about) == (wr->op == SRDLAB_WRITE ? WIRE_WRITE : WIRE_READ) &&
           record_get(packet, F_ADDRESS) - record_get(wr, F_ADDRESS) <= record_get(wr, K_SIZE);
}

/* A PSN that counts from its context's first implies the token. */
static void find_first_psn(const struct script *script, struct match *match)
{
    const struct condition *token = match_equality_on(match, F_TOKEN);

    if (!token || match->about == WIRE_GRANT)
        return;
    match->first_psn = scripted_peer_first_psn(peers_of(script)->state, token->value);
    for (guint i = 0; i < match->conditions->len; i++) {
        struct condition *condition = AT(match->conditions, struct condition, i);

        condition->is_implied = condition->key == F_TOKEN && condition->comparison == EQUAL &&
                                match->first_psn != NEVER &&
                                (match->about == ABOUT_VERDICT || match_equality_on(match, F_PSN));
    }
}

void peer_refine_match(struct script *script, struct match *match)
{
    const struct statement *step = script->step;
    const struct record *like = script_record(script, K_LIKE);
    const struct record *of = script_record(script, K_OF);

    match->carries = carries;
    if (step->verb == DO_ANSWER && step->about == WIRE_GRANT)
        match->about = WIRE_OPEN;
    if (script_has(script, K_CONTEXT) || match->about == ABOUT_VERDICT)
        match_require(match, F_TOKEN, EQUAL, peer_token(script, false));
    if (like)
        require_like(match, like);
    if (match->about == ABOUT_RECEIVED && of)
        require_message(match, of);
    if (match->about == ABOUT_VERDICT) {
        const struct argument *psn = statement_argument(step, F_PSN);

        match->psn = psn || !of ? peer_value(script, psn, false) : record_get(of, F_PSN);
        match->after_serial =
            scripted_peer_last_sent(peers_of(script)->state, peer_token(script, false), match->psn);
    }
    find_first_psn(script, match);
}

bool peer_sees_new_context(const struct script *script, const struct match *match)
{
    const struct record *last = inbox_last_packet(script->inbox);

    return (match->about == ABOUT_DATA ||
            (match->about < WIRE_TYPE_END && wire_is_data(match->about))) &&
           last && last->about == WIRE_OPEN &&
           !scripted_peer_grant_for(peers_of(script)->state, record_get(last, F_NONCE)) &&
           scripted_peer_granted_nonces(peers_of(script)->state)->len > 0;
}
