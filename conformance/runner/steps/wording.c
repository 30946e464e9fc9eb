#include "wording.h"

#include "common/ecn.h"
#include "protocols/srd/codec/describe.h"

#include <inttypes.h>
#include <string.h>

enum {
    DIGITS_IN_A_GROUP = 3,
};

static const struct noun nouns[K_IS + 1] = {
    [F_VERSION] = {"version", UNIT_NUMBER},
    [F_TYPE] = {"type", UNIT_TYPE},
    [F_LENGTH] = {"packet length", UNIT_BYTES},
    [F_FLAGS] = {"flag byte", UNIT_HEX},
    [F_HLEN] = {"header length field", UNIT_NUMBER},
    [F_SERVICE_PORT] = {"service port", UNIT_NUMBER},
    [F_TOKEN] = {"token", UNIT_HEX},
    [F_NONCE] = {"nonce", UNIT_HEX},
    [F_PSN] = {"PSN", UNIT_PSN},
    [F_PATH] = {"path label", UNIT_NUMBER},
    [F_ATTEMPT] = {"attempt", UNIT_NUMBER},
    [F_LAG] = {"lag", UNIT_COUNT},
    [F_FLOOR] = {"floor", UNIT_PSN},
    [F_VERDICT] = {"verdict", UNIT_VERDICT},
    [F_HOLD_NS] = {"hold time", UNIT_TIME},
    [F_WINDOW] = {"window", UNIT_COUNT},
    [F_IDLE_MS] = {"idle time", UNIT_MILLISECONDS},
    [F_CAPABILITIES] = {"capability mask", UNIT_HEX},
    [F_MAX_PACKET] = {"packet size limit", UNIT_BYTES},
    [F_ACK_DELAY_US] = {"ACK delay", UNIT_MICROSECONDS},
    [F_DEST_QP] = {"destination QP", UNIT_NUMBER},
    [F_SRC_QP] = {"source QP", UNIT_NUMBER},
    [F_QKEY] = {"queue key", UNIT_HEX},
    [F_IMMEDIATE] = {"immediate value", UNIT_HEX},
    [F_ADDRESS] = {"address", UNIT_HEX},
    [F_RKEY] = {"remote key", UNIT_HEX},
    [F_EXTENT] = {"extent", UNIT_BYTES},
    [F_EXTENSIONS] = {"extension mask", UNIT_HEX},
    [F_CE_COUNT] = {"count of ECN marks", UNIT_COUNT},
    [F_COOKIE] = {"cookie", UNIT_HEX},
    [F_CLOCK] = {"clock", UNIT_COUNT},
    [F_EXPIRES] = {"lease end", UNIT_COUNT},
    [K_ECN] = {"ECN codepoint", UNIT_ECN},
    [K_MARKED] = {"MARKED flag", UNIT_FLAG},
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

struct noun wording_key(unsigned key)
{
    return nouns[key];
}

static struct label label_of(const char *text)
{
    struct label label;

    g_strlcpy(label.text, text, sizeof label.text);
    return label;
}

static struct label grouped(uint64_t value)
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

    g_snprintf(label.text, sizeof label.text, "%s %s%s", count ? grouped(count).text : "no", thing,
               count == 1 ? "" : "s");
    return label;
}

static struct label identifier(enum unit unit, uint64_t value)
{
    struct label label;

    if (value == SRDLAB_NONE)
        return label_of("none");
    if (unit == UNIT_TYPE && wire_is_type(value))
        return label_of(wire_type_name((enum wire_type)value));
    if (unit == UNIT_ECN && value <= ECN_CE)
        return label_of(ecn_rfc_name((enum ecn_codepoint)value));
    if (unit == UNIT_FLAG && value <= 1)
        return label_of(value ? "set" : "not set");
    g_snprintf(label.text, sizeof label.text, unit == UNIT_HEX ? "0x%" PRIx64 : "%" PRIu64, value);
    return label;
}

struct label wording_value(enum unit unit, uint64_t value, uint64_t first_psn)
{
    switch (unit) {
    case UNIT_COUNT:
        return grouped(value);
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
        return wire_status_name(value);
    case UNIT_VERDICT:
        return wire_verdict_name_in(WIRE_STATELESS_REPLY, value);
    default:
        return identifier(unit, value);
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

uint64_t wording_first_psn(const struct script *script, const struct record *packet)
{
    if (packet->about == WIRE_GRANT)
        return NEVER;
    return scripted_peer_first_psn(script->peer, record_get(packet, F_TOKEN));
}

void wording_append_iut(GString *text, const struct script *script, const struct host *host)
{
    g_string_append(text, "the IUT");
    if (host && script->scenario->has_network)
        g_string_append_printf(text, " on host %s", host->name);
}

bool wording_names_psn(const struct record *record)
{
    return wire_is_data(record->packet.type) || record->about == WIRE_ACK ||
           wire_plain_type(record->about) == WIRE_RESPONSE;
}

void wording_append_event(GString *text, const struct script *script, const struct record *record)
{
    unsigned about = record->about;

    if (about < WIRE_OPEN || about >= WIRE_TYPE_END) {
        g_string_append(text, about == ABOUT_RECEIVED ? "receive completion" : "completion");
        if (record->handle != 0 && record->handle != SRDLAB_NONE)
            g_string_append_printf(text, " of WR %" PRIu64, record->handle);
        return;
    }
    g_string_append(text, about == WIRE_UD ? "UD packet" : wire_type_name(about));
    if (wording_names_psn(record))
        g_string_append_printf(
            text, " %s PSN %s", wire_is_data(about) ? "with" : "for",
            wire_psn_name(record_get(record, F_PSN), wording_first_psn(script, record)).text);
}
