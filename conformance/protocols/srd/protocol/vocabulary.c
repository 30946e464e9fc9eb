/* SRD's words in scenarios and messages. */
#include "srd_protocol.h"

#include "common/text.h"
#include "protocols/srd/codec/describe.h"

enum {
    MAX_SPEED = 100000, /* in percent */
};

static const struct key_definition own_keys[KEY_END] = {
    [K_RANGES] = {"ranges", IS_RANGES, 0},
    [K_EXTENSION] = {"extension", IS_BYTES, UINT8_MAX},
    [K_CONTEXT] = {"context", IS_PACKET, 0},
    [K_HELD] = {"held", IS_NUMBER, 1},
    [K_LEASE] = {"lease", IS_TIME, SRDLAB_NEVER},
    [K_SPEED] = {"speed", IS_NUMBER, MAX_SPEED},
    [K_FORWARD] = {"forward", IS_TIME, SRDLAB_NEVER},
};

static const struct noun nouns[WIRE_FIELD_END] = {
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
};

static const char *type_name(unsigned type)
{
    return wire_type_name(type);
}

static struct field field_of(unsigned field)
{
    if (field < WIRE_FIELD_END)
        return (struct field){wire_field_name(field), wire_field_max(field), nouns[field]};
    if (field == F_MARKED)
        return (struct field){"marked", 1, {"MARKED flag", UNIT_FLAG}};
    return (struct field){0};
}

static bool has_field(unsigned type, unsigned field)
{
    if (field == F_MARKED)
        return type == WIRE_ACK || type == WIRE_RESPONSE;
    return field < WIRE_FIELD_END && wire_has_field(type, field);
}

static bool is_data(unsigned type)
{
    return wire_is_data(type);
}

static bool is_answer(unsigned type)
{
    return type == WIRE_ACK || wire_plain_type(type) == WIRE_RESPONSE;
}

static bool gives_verdicts(unsigned type)
{
    return type == WIRE_ACK;
}

/* A scenario for release 1.0.0 may use this word as a name. */
static bool unreserved_constant(const char *word, uint64_t *value)
{
    if (!text_is(word, "expired"))
        return false;
    *value = WIRE_EXPIRED;
    return true;
}

static struct label value_name(enum unit unit, uint64_t value)
{
    return unit == UNIT_STATUS ? wire_status_name(value)
                               : wire_verdict_name_in(WIRE_STATELESS_REPLY, value);
}

const struct vocabulary srd_vocabulary = {
    .type_name = type_name,
    .field = field_of,
    .own_keys = own_keys,
    .has_field = has_field,
    .is_data = is_data,
    .is_answer = is_answer,
    .gives_verdicts = gives_verdicts,
    .constant = wire_status_named,
    .unreserved_constant = unreserved_constant,
    .value_name = value_name,
};
