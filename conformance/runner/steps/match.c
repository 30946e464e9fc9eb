#include "match.h"

#include "common/text.h"
#include "peer_ops.h"

struct match match_new(const struct script *script, unsigned about)
{
    return (struct match){.about = about,
                          .first_psn = NEVER,
                          .words = script_words(script),
                          .conditions = g_array_new(false, false, sizeof(struct condition))};
}

void match_require(struct match *match, unsigned key, enum comparison comparison, uint64_t value)
{
    struct condition condition = {key, comparison, .value = value};

    g_array_append_val(match->conditions, condition);
}

void match_require_same(struct match *match, const struct record *model, unsigned key)
{
    match_require(match, key, EQUAL, record_get(model, key));
}

const struct condition *match_equality_on(const struct match *match, unsigned key)
{
    for (guint i = 0; i < match->conditions->len; i++) {
        const struct condition *condition = AT(match->conditions, struct condition, i);

        if (condition->key == key && condition->comparison == EQUAL)
            return condition;
    }
    return NULL;
}

static void require_arguments(struct match *match, struct script *script)
{
    const struct statement *step = script->step;

    for (guint i = 0; i < step->arguments->len; i++) {
        const struct argument *argument = AT(step->arguments, struct argument, i);

        if (!argument->is_condition)
            continue;
        struct condition condition = {
            argument->key, argument->comparison, script_value(script, argument),
            argument->key == K_PORT ? script_number(script, K_MODULO, 0) : 0,
            .relative = argument->number->relative};

        g_array_append_val(match->conditions, condition);
    }
}

void match_init(struct match *match, struct script *script)
{
    const struct statement *step = script->step;
    struct record *qp = script_record(script, K_QP);
    struct record *wr = script_record(script, K_WR);
    unsigned peer_key = step->about == ABOUT_RECEIVED ? K_FROM : K_TO;

    *match = match_new(script, step->about);
    match->host = script_has(script, K_ON) ? script_host(script, K_ON, 0) : NULL;
    match->peer = script_has(script, peer_key) ? script_host(script, peer_key, 0) : NULL;
    match->qp = qp ? record_ref(qp) : NULL;
    match->wr = wr ? record_ref(wr) : NULL;
    match->data = script_bytes(script, K_DATA);
    require_arguments(match, script);
    script->peer_ops->refine_match(script, match);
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
        return record_is_packet(record);
    case ABOUT_DATA:
        return match->words->is_data(record->packet.type);
    case ABOUT_VERDICT:
        return record_is_packet(record) && match->words->gives_verdicts(record->about);
    default:
        return record->about == match->about;
    }
}

bool match_is_of_wr(const struct match *match, const struct record *record)
{
    return record_is_packet(record) ? match->carries(record, match->wr)
                                    : record->handle == match->wr->handle;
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
    if (match->about == ABOUT_VERDICT &&
        !record->codec->verdict_for(&record->packet, match->psn, &verdict))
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
           (!match->wr || match_is_of_wr(match, record)) &&
           (!match->data || bytes_equal(record->packet.body, bytes_view(match->data)));
}
