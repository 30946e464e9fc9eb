#include "quantity_text.h"

#include "peer_ops.h"

#include <inttypes.h>

static const struct noun settings[V_POSTED] = {
    [V_DEADLINE] = {"the IUT's deadline", UNIT_TIME},
    [V_IDLE] = {"the IUT's idle time", UNIT_TIME},
    [V_RTO_MAX] = {"the IUT's longest retransmission timeout", UNIT_TIME},
    [V_ACK_DELAY] = {"the IUT's ACK delay", UNIT_TIME},
    [V_RNR_MIN] = {"the IUT's shortest wait after an RNR", UNIT_TIME},
    [V_RNR_MAX] = {"the IUT's longest wait after an RNR", UNIT_TIME},
    [V_LATENCY] = {"the IUT's declared latency", UNIT_TIME},
    [V_NOW] = {"the time since the test began", UNIT_TIME},
    [V_I] = {NULL, UNIT_COUNT},
    [V_MAX_SEND] = {"the room in one SEND", UNIT_BYTES},
    [V_MAX_MESSAGE] = {"the IUT's largest message", UNIT_BYTES},
};

/* A fact is `before`, the counted things, and `after`. An "@" stands for the host. */
struct count_words {
    const char *before;
    const char *thing;
    const char *after;
    const char *noun; /* after "the number of" */
};

static const struct count_words counts[V_DROPPED_BY] = {
    [V_POSTED] = {"the application posted ", "WR", "", "posted WRs"},
    [V_SUCCEEDED] = {"", "WR", " succeeded", "successful WRs"},
    [V_FAILED] = {"", "WR", " failed", "failed WRs"},
    [V_DELIVERED] = {"the IUT delivered ", "message", "", "delivered messages"},
    [V_SENT] = {"the IUT sent ", "data packet", "", "data packets"},
    [V_RESENT] = {"the IUT made ", "retransmission", "", "retransmissions"},
    [V_PACKETS] = {"@ sent ", "datagram", "", "datagrams that @ sent"},
    [V_PORTS] = {"@ sent from ", "source port", "", "source ports that @ used"},
    [V_DROPPED] = {"the network dropped ", "packet", "", "dropped packets"},
    [V_DUPLICATED] = {"the network duplicated ", "packet", "", "duplicated packets"},
    [V_CORRUPTED] = {"the network corrupted ", "packet", "", "corrupted packets"},
    [V_REORDERED] = {"the network reordered ", "packet", "", "reordered packets"},
    [V_MARKED] = {"the network marked ", "packet", " with ECN", "packets marked with ECN"},
};

static const struct count_words host_counts[MEMBER_END] = {
    [K_SUCCEEDED] = {"@ completed ", "WR", " with success", "successful WRs of @"},
    [K_ARRIVALS] = {"", "datagram", " reached @", "datagrams that reached @"},
    [K_LOST] = {"@ made ", "report", " of lost messages", "reports of lost messages from @"},
    [K_FAULTS] = {"@ had ", "socket call", " fail", "failed socket calls of @"},
};

static const struct count_words route_count = {"", "packet", " took", "packets that took"};

static const char *const drop_causes[DROP_CAUSES] = {
    [DROP_LOSS] = "at random",
    [DROP_TRACE] = "by following a trace",
    [DROP_QUEUE_FULL] = "at a full queue",
    [DROP_LINK_DOWN] = "at a link that was down",
    [DROP_TOO_BIG] = "for being too big",
    [DROP_NO_ROUTE] = "for lack of a route",
};

bool quantity_is_given(const struct operand *operand)
{
    return operand->kind == OPERAND_LITERAL ||
           (operand->kind == OPERAND_VARIABLE && operand->value == V_I);
}

/* NULL unless it is a count. */
static const struct count_words *count_words_of(const struct operand *operand)
{
    if (operand->kind == OPERAND_MEMBER)
        return host_counts[operand->key].thing ? &host_counts[operand->key] : NULL;
    if (operand->kind == OPERAND_LITERAL || operand->value < V_POSTED)
        return NULL;
    if (operand->value >= V_PATH)
        return &route_count;
    return &counts[operand->value >= V_DROPPED_BY ? V_DROPPED : operand->value];
}

bool quantity_is_count(const struct operand *operand)
{
    return count_words_of(operand) != NULL;
}

enum unit quantity_unit(const struct script *script, const struct operand *operand)
{
    if (operand->kind == OPERAND_MEMBER)
        return wording_key(script, operand->key).unit;
    if (operand->kind == OPERAND_VARIABLE && operand->value < V_POSTED)
        return settings[operand->value].unit;
    return operand->is_time ? UNIT_TIME : UNIT_COUNT;
}

struct label quantity_show(struct script *script, const struct operand *operand, uint64_t value)
{
    enum unit unit = quantity_unit(script, operand);
    uint64_t first_psn = NEVER;

    if (unit == UNIT_PSN)
        first_psn =
            script->peer_ops->first_psn(script, script_named(script, (unsigned)operand->value));
    return wording_value(script, unit, value, first_psn);
}

static void append_host(GString *text, const struct script *script, const struct host *host)
{
    if (host->iut)
        wording_append_iut(text, script, host);
    else
        g_string_append_printf(text, "the peer at %s", address_show(&host->address).text);
}

static void append_count_words(GString *text, const struct script *script,
                               const struct operand *operand, const char *words)
{
    uint64_t host = operand->kind == OPERAND_MEMBER ? operand->value : HOST_IUT;

    for (; *words; words++) {
        if (*words == '@')
            append_host(text, script, &script->testbed->hosts[host]);
        else
            g_string_append_c(text, *words);
    }
}

/* Which route, or which cause of a drop. */
static void append_qualifier(GString *text, const struct script *script,
                             const struct operand *operand, const char *before_cause)
{
    if (operand->kind != OPERAND_VARIABLE || operand->value < V_DROPPED_BY)
        return;
    if (operand->value < V_PATH)
        g_string_append_printf(text, " %s%s", before_cause,
                               drop_causes[operand->value - V_DROPPED_BY]);
    else
        g_string_append_printf(text, " %s %" PRIu64,
                               script->scenario->topology ? "a route through top switch" : "route",
                               operand->value - V_PATH);
}

static void append_owner(GString *text, struct script *script, const struct operand *member)
{
    enum sort sort = names_at(script->scenario->names, (unsigned)member->value)->sort;

    if (sort == IS_HOST) {
        append_host(text, script, &script->testbed->hosts[member->value]);
        return;
    }
    const struct record *record = script_named(script, (unsigned)member->value);

    if (sort == IS_WR) {
        g_string_append_printf(text, "WR %" PRIu64, record->handle);
    } else if (sort == IS_QP || sort == IS_REGION) {
        g_string_append_printf(text, "the %s with handle %" PRIu64, sort == IS_QP ? "QP" : "region",
                               record->handle);
    } else if (sort == IS_WRAP) {
        g_string_append(text, "the clock's wrap");
    } else {
        /* Only what the IUT does gets a serial. */
        g_string_append(text, record->serial ? "the IUT's " : "the peer's ");
        wording_append_event(text, script, record);
        if (member->key != K_TIME)
            g_string_append_printf(text, " at %s",
                                   units_show_time(record_get(record, K_TIME)).text);
    }
}

void quantity_append_noun(GString *text, struct script *script, const struct operand *operand)
{
    const struct count_words *words = count_words_of(operand);

    if (words) {
        g_string_append(text, "the number of ");
        append_count_words(text, script, operand, words->noun);
        append_qualifier(text, script, operand, "that were lost ");
    } else if (operand->kind == OPERAND_VARIABLE) {
        g_string_append(text, settings[operand->value].text);
    } else {
        g_string_append_printf(text, "the %s of ", wording_key(script, operand->key).text);
        append_owner(text, script, operand);
    }
}

void quantity_append_fact(GString *text, struct script *script, const struct operand *operand)
{
    const struct count_words *words = count_words_of(operand);
    uint64_t value = script_operand(script, operand);

    if (!words) {
        quantity_append_noun(text, script, operand);
        g_string_append_printf(text, " %s %s", operand->kind == OPERAND_MEMBER ? "was" : "is",
                               quantity_show(script, operand, value).text);
        return;
    }
    append_count_words(text, script, operand, words->before);
    g_string_append(text, wording_counted(value, words->thing).text);
    append_count_words(text, script, operand, words->after);
    append_qualifier(text, script, operand, "");
}
