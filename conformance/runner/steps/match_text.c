#include "match_text.h"

#include "common/text.h"
#include "peer_ops.h"
#include "wording.h"

#include <inttypes.h>

/* Phrases that are joined as in "with a, b and c". */
static GPtrArray *list_new(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

static void append_list(GString *text, const char *opening, const GPtrArray *list)
{
    for (guint i = 0; i < list->len; i++) {
        const char *joint = i + 1 == list->len ? " and " : ", ";

        g_string_append(text, i == 0 ? opening : joint);
        g_string_append(text, list->pdata[i]);
    }
}

/* Such as "PSN +1" or "a size of at least 100 bytes". */
static char *property(const struct script *script, unsigned key, enum comparison comparison,
                      uint64_t value, uint64_t first_psn)
{
    struct noun noun = wording_key(script, key);
    struct label shown = wording_value(script, noun.unit, value, first_psn);
    const char *article = wording_article(noun.text);
    bool is_absent = (key == F_IMMEDIATE || key == K_WRITTEN) ? value == SRDLAB_NONE
                                                              : noun.unit == UNIT_FLAG && !value;

    if (comparison <= UNEQUAL && (is_absent || noun.unit == UNIT_FLAG))
        return g_strdup_printf("%s %s", is_absent == (comparison == EQUAL) ? "no" : article,
                               noun.text);
    if (comparison == EQUAL && noun.unit >= UNIT_NUMBER)
        return g_strdup_printf("%s %s", noun.text, shown.text);
    return g_strdup_printf("%s %s %s%s%s", article, noun.text, comparison == UNEQUAL ? "" : "of ",
                           wording_comparison(comparison), shown.text);
}

static char *data_property(struct srdlab_bytes data)
{
    GString *text = g_string_new("the data ");

    wire_describe_bytes(text, data);
    return g_string_free(text, false);
}

static bool wants_delivery(const struct match *match)
{
    const struct condition *status = match_equality_on(match, K_STATUS);

    return match->about == ABOUT_RECEIVED && status && status->value == STATUS_SUCCESS;
}

/* A delivery implies success. */
static bool goes_without_saying(const struct match *match, const struct condition *condition)
{
    return condition->is_implied ||
           (condition->comparison == EQUAL && condition->key == K_STATUS && wants_delivery(match));
}

static void append_conditions(GString *text, const struct script *script, const struct match *match)
{
    g_autoptr(GPtrArray) list = list_new();

    for (guint i = 0; i < match->conditions->len; i++) {
        const struct condition *condition = AT(match->conditions, struct condition, i);

        if (!goes_without_saying(match, condition))
            g_ptr_array_add(list,
                            property(script, condition->key, condition->comparison,
                                     condition->value, condition->relative ? 0 : match->first_psn));
    }
    if (match->data)
        g_ptr_array_add(list, data_property(bytes_view(match->data)));
    append_list(text, " with ", list);
}

static void append_packet_demand(GString *text, const struct script *script,
                                 const struct match *match)
{
    const char *kind = match->about == ABOUT_DATA ? "data packet" : "packet";

    if (match->about == ABOUT_VERDICT)
        kind = "ACK";
    else if (match->about < MAX_PACKET_TYPES)
        kind = wording_type(script, match->about);
    g_string_append_printf(text, "send %s %s", wording_article(kind), kind);
    if (match->peer)
        g_string_append_printf(text, " to %s", address_show(&match->peer->address).text);
    if (match->about == ABOUT_VERDICT)
        g_string_append_printf(text, " for PSN %s",
                               wire_psn_name(match->psn, match->first_psn).text);
    if (match->wr)
        g_string_append_printf(text, " for WR %" PRIu64, match->wr->handle);
}

static void append_completion_demand(GString *text, const struct match *match)
{
    const char *kind = match->about == ABOUT_RECEIVED ? "receive WR" : "WR";

    if (wants_delivery(match))
        g_string_append(text, match->wr ? "deliver a message into" : "deliver a message");
    else
        g_string_append(text, "complete");
    if (match->wr)
        g_string_append_printf(text, " %s %" PRIu64, kind, match->wr->handle);
    else if (!wants_delivery(match))
        g_string_append_printf(text, " a %s", kind);
    if (match->peer)
        g_string_append_printf(text, " from %s", address_show(&match->peer->address).text);
    if (match->qp)
        g_string_append_printf(text, " on QP %" PRIu64, record_get(match->qp, K_NUMBER));
}

void match_append_demand(GString *text, const struct script *script, const struct match *match)
{
    if (match->about == ABOUT_ANYTHING)
        g_string_append(text, "send or complete anything");
    else if (match->about >= ABOUT_COMPLETION)
        append_completion_demand(text, match);
    else
        append_packet_demand(text, script, match);
    append_conditions(text, script, match);
}

/* A packet that refuses something is told from one that accepts it. */
static void append_refusal(GString *text, const struct script *script, const struct record *packet)
{
    const struct vocabulary *words = script_words(script);

    for (unsigned field = 0; field < MAX_FIELDS; field++) {
        if (!about_has_field(words, packet->about, field) ||
            words->field(field).noun.unit != UNIT_VERDICT)
            continue;
        uint64_t verdict = record_get(packet, field);

        if (verdict != STATUS_SUCCESS && verdict != SRDLAB_NONE)
            g_string_append_printf(text, " with verdict %s",
                                   wording_value(script, UNIT_VERDICT, verdict, NEVER).text);
    }
}

void match_append_deed(GString *text, const struct script *script, const struct record *record)
{
    g_autoptr(GString) event = g_string_new(NULL);
    uint64_t status = record_get(record, K_STATUS);

    wording_append_event(event, script, record);
    if (record_is_packet(record)) {
        append_refusal(event, script, record);
        g_string_append_printf(text, "sent %s %s from port %" PRIu64, wording_article(event->str),
                               event->str, record_get(record, K_PORT));
    } else if (record->about == ABOUT_RECEIVED && status == STATUS_SUCCESS) {
        g_string_append(text, "delivered the message ");
        wire_describe_bytes(text, record->packet.body);
    } else {
        g_string_append_printf(text, "reported a %s with status %s", event->str,
                               wording_value(script, UNIT_STATUS, status, NEVER).text);
    }
    g_string_append_printf(text, " at %s", units_show_time(record_get(record, K_TIME)).text);
}

static void list_unmet_conditions(GPtrArray *list, const struct script *script,
                                  const struct match *match, const struct record *record)
{
    uint64_t verdict = 0;

    if (match->about == ABOUT_VERDICT &&
        !record->codec->verdict_for(&record->packet, match->psn, &verdict)) {
        g_ptr_array_add(list, g_strdup("no verdict for the awaited PSN"));
        return;
    }
    for (guint i = 0; i < match->conditions->len; i++) {
        const struct condition *condition = AT(match->conditions, struct condition, i);
        uint64_t value = condition->key == K_IS ? verdict : record_get(record, condition->key);

        /* The record's name gives its PSN. */
        if (condition->key == F_PSN && wording_names_psn(script, record))
            continue;
        if (!condition_holds(condition, value, record->first_psn))
            g_ptr_array_add(list, property(script, condition->key, EQUAL, value,
                                           script->peer_ops->first_psn(script, record)));
    }
}

void match_append_difference(GString *text, const struct script *script, const struct match *match,
                             const struct record *record)
{
    g_autoptr(GPtrArray) list = list_new();
    bool is_packet = record_is_packet(record);

    list_unmet_conditions(list, script, match, record);
    if (match->data && !bytes_equal(record->packet.body, bytes_view(match->data)))
        g_ptr_array_add(list, data_property(record->packet.body));
    if (match->peer && record->peer != match->peer)
        g_ptr_array_add(list, g_strdup(is_packet ? "another destination" : "another sender"));
    if (match->host && record->host != match->host)
        g_ptr_array_add(list, g_strdup_printf("come on host %s", record->host->name));
    else if (match->qp && record->qp != match->qp->handle)
        g_ptr_array_add(list, g_strdup("come on another QP"));
    g_string_append(text, "the nearest was its ");
    wording_append_event(text, script, record);
    g_string_append_printf(text, " at %s", units_show_time(record_get(record, K_TIME)).text);
    if (match->wr && !match_is_of_wr(match, record))
        g_string_append(text, ", which was for another WR");
    else
        append_list(text, ", which had ", list);
}
