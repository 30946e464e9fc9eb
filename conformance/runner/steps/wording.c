#include "wording.h"

#include "common/ecn.h"
#include "peer_ops.h"

#include <inttypes.h>
#include <string.h>

enum {
    DIGITS_IN_A_GROUP = 3,
};

static const struct noun nouns[K_IS + 1] = {
    [K_ECN] = {"ECN codepoint", UNIT_ECN},
    [K_PORT] = {"source port", UNIT_NUMBER},
    [K_TIME] = {"time", UNIT_TIME},
    [K_SIZE] = {"size", UNIT_BYTES},
    [K_STATUS] = {"status", UNIT_STATUS},
    [K_NUMBER] = {"QP number", UNIT_NUMBER},
    [K_WRITTEN] = {"written length", UNIT_BYTES},
    [K_AH] = {"AH for the sender", UNIT_FLAG},
    [K_SUCCEEDED] = {"number of successful WRs", UNIT_COUNT},
    [K_ARRIVALS] = {"number of arriving datagrams", UNIT_COUNT},
    [K_LOST] = {"number of reports of lost messages", UNIT_COUNT},
    [K_FAULTS] = {"number of failed socket calls", UNIT_COUNT},
    [K_IS] = {"verdict", UNIT_VERDICT},
};

struct noun wording_key(const struct script *script, unsigned key)
{
    return key < MAX_FIELDS ? script_words(script)->field(key).noun : nouns[key];
}

static struct label label_of(const char *text)
{
    struct label label;

    g_strlcpy(label.text, text, sizeof label.text);
    return label;
}

struct label wording_count(uint64_t value)
{
    g_autoptr(GString) digits = g_string_new(NULL);

    g_string_printf(digits, "%" PRIu64, value);
    for (gssize at = (gssize)digits->len - DIGITS_IN_A_GROUP; at > 0; at -= DIGITS_IN_A_GROUP)
        g_string_insert_c(digits, at, ',');
    return label_of(digits->str);
}

struct label wording_counted(uint64_t count, const char *thing)
{
    struct label label;

    g_snprintf(label.text, sizeof label.text, "%s %s%s", count ? wording_count(count).text : "no",
               thing, count == 1 ? "" : "s");
    return label;
}

static struct label identifier(const struct vocabulary *words, enum unit unit, uint64_t value)
{
    struct label label;

    if (value == SRDLAB_NONE)
        return label_of("none");
    if (unit == UNIT_TYPE && value < MAX_PACKET_TYPES && words->type_name((unsigned)value))
        return label_of(words->type_name((unsigned)value));
    if (unit == UNIT_ECN && value <= ECN_CE)
        return label_of(ecn_rfc_name((enum ecn_codepoint)value));
    if (unit == UNIT_FLAG && value <= 1)
        return label_of(value ? "set" : "not set");
    g_snprintf(label.text, sizeof label.text, unit == UNIT_HEX ? "0x%" PRIx64 : "%" PRIu64, value);
    return label;
}

struct label wording_value(const struct script *script, enum unit unit, uint64_t value,
                           uint64_t first_psn)
{
    switch (unit) {
    case UNIT_COUNT:
        return wording_count(value);
    case UNIT_BYTES:
        if (value == SRDLAB_NONE)
            return label_of("none");
        return value ? wording_counted(value, "byte") : label_of("0 bytes");
    case UNIT_TIME:
        return units_show_time(value);
    case UNIT_MICROSECONDS:
        return units_show_time(value * MICROSECOND);
    case UNIT_MILLISECONDS:
        return units_show_time(value * MILLISECOND);
    case UNIT_PSN:
        return wire_psn_name(value, first_psn);
    case UNIT_STATUS:
    case UNIT_VERDICT:
    case UNIT_WORD:
        return script_words(script)->value_name(unit, value);
    default:
        return identifier(script_words(script), unit, value);
    }
}

const char *wording_article(const char *noun)
{
    return strchr("aeioAEIO", *noun) ? "an" : "a";
}

const char *wording_comparison(enum comparison comparison)
{
    static const char *const words[] = {
        [EQUAL] = "",           [UNEQUAL] = "other than ", [LESS] = "less than ",
        [AT_MOST] = "at most ", [GREATER] = "more than ",  [AT_LEAST] = "at least ",
    };

    return words[comparison];
}

const char *wording_type(const struct script *script, unsigned type)
{
    const char *name = script_words(script)->type_name(type);

    return strcmp(name, "UD") == 0 ? "UD packet" : name;
}

void wording_append_iut(GString *text, const struct script *script, const struct host *host)
{
    g_string_append(text, "the IUT");
    if (host && script->scenario->has_network)
        g_string_append_printf(text, " on host %s", host->name);
}

bool wording_names_psn(const struct script *script, const struct record *record)
{
    const struct vocabulary *words = script_words(script);

    return record_is_packet(record) &&
           (words->is_data(record->about) || words->is_answer(record->about));
}

void wording_append_event(GString *text, const struct script *script, const struct record *record)
{
    unsigned about = record->about;

    if (!record_is_packet(record)) {
        g_string_append(text, about == ABOUT_RECEIVED ? "receive completion" : "completion");
        if (record->handle != 0 && record->handle != SRDLAB_NONE)
            g_string_append_printf(text, " of WR %" PRIu64, record->handle);
        return;
    }
    g_string_append(text, wording_type(script, about));
    if (wording_names_psn(script, record))
        g_string_append_printf(
            text, " %s PSN %s", script_words(script)->is_data(about) ? "with" : "for",
            wire_psn_name(record_get(record, F_PSN), script->peer_ops->first_psn(script, record))
                .text);
}
