/* RoCE's words in scenarios and messages. */
#include "roce_protocol.h"

#include "common/text.h"

enum {
    MAX_24_BITS = (1 << 24) - 1,
    MAX_5_BITS = 31,
};

static const struct key_definition own_keys[KEY_END] = {
    [K_SEND_PSN] = {"send_psn", IS_NUMBER, MAX_24_BITS},
    [K_RECEIVE_PSN] = {"receive_psn", IS_NUMBER, MAX_24_BITS},
    [K_PATH_MTU] = {"path_mtu", IS_NUMBER, 4096},
    [K_TIMEOUT] = {"timeout", IS_NUMBER, MAX_5_BITS},
    [K_RETRY_CNT] = {"retry_cnt", IS_NUMBER, 7},
    [K_MIN_RNR_TIMER] = {"min_rnr_timer", IS_NUMBER, MAX_5_BITS},
    [K_MAX_RD_ATOMIC] = {"max_rd_atomic", IS_NUMBER, 16},
};

static const char *const type_names[MAX_PACKET_TYPES] = {
    [ROCE_SEND] = "SEND",
    [ROCE_WRITE] = "WRITE",
    [ROCE_READ] = "READ",
    [ROCE_ATOMIC] = "ATOMIC",
    [ROCE_READ_RESPONSE] = "RESPONSE",
    [ROCE_ACK] = "ACK",
    [ROCE_ATOMIC_ACK] = "ATOMIC_ACK",
    [ROCE_CNP] = "CNP",
};

static const struct {
    const char *name;
    struct noun noun;
} fields[MAX_FIELDS] = {
    [F_PSN] = {"psn", {"PSN", UNIT_PSN}},
    [F_DEST_QP] = {"dest_qp", {"destination QP", UNIT_NUMBER}},
    [F_IMMEDIATE] = {"immediate", {"immediate value", UNIT_HEX}},
    [F_ADDRESS] = {"address", {"address", UNIT_HEX}},
    [F_RKEY] = {"rkey", {"remote key", UNIT_HEX}},
    [R_OPCODE] = {"opcode", {"opcode", UNIT_HEX}},
    [R_PART] = {"part", {"part", UNIT_WORD}},
    [R_SOLICITED] = {"solicited", {"SE bit", UNIT_FLAG}},
    [R_MIGRATED] = {"migrated", {"MigReq bit", UNIT_FLAG}},
    [R_PAD_COUNT] = {"pad_count", {"pad", UNIT_BYTES}},
    [R_VERSION] = {"version", {"transport version", UNIT_NUMBER}},
    [R_PKEY] = {"pkey", {"P_Key", UNIT_HEX}},
    [R_CONGESTION] = {"congestion", {"congestion byte", UNIT_HEX}},
    [R_ACK_REQUEST] = {"ack_request", {"AckReq bit", UNIT_FLAG}},
    [R_RESERVED] = {"reserved", {"reserved field", UNIT_HEX}},
    [R_LENGTH] = {"length", {"RETH length", UNIT_BYTES}},
    [R_VERDICT] = {"verdict", {"verdict", UNIT_VERDICT}},
    [R_CODE] = {"code", {"syndrome code", UNIT_NUMBER}},
    [R_MSN] = {"msn", {"MSN", UNIT_NUMBER}},
    [R_OPERAND] = {"operand", {"operand", UNIT_HEX}},
    [R_COMPARE] = {"compare", {"value to compare", UNIT_HEX}},
    [R_ORIGINAL] = {"original", {"original value", UNIT_HEX}},
};

static const char *const status_names[ROCE_STATUS_END] = {
    "success",
    "local_length",
    "local_operation",
    NULL,
    "local_protection",
    "flushed",
    NULL,
    "bad_response",
    "local_access",
    "invalid_request",
    "remote_access",
    "remote_operation",
    "retry_exceeded",
    "rnr_retry_exceeded",
};

/* The other verdicts have the names of their statuses. */
static const char *const verdict_names[ROCE_STATUS_END] = {
    [STATUS_SUCCESS] = "accepted",
    [ROCE_SEQUENCE_ERROR] = "sequence",
    [ROCE_RNR] = "rnr",
};

static const char *const part_names[] = {"middle", "first", "last", "only"};

static const char *type_name(unsigned type)
{
    return type_names[type];
}

static struct field field_of(unsigned field)
{
    return (struct field){fields[field].name, roce_field_max(field), fields[field].noun};
}

static bool is_data(unsigned type)
{
    return roce_is_request(type);
}

static bool is_answer(unsigned type)
{
    return roce_is_response(type);
}

static bool find(const char *word, const char *const *names, size_t count, uint64_t *value)
{
    for (size_t i = 0; i < count; i++) {
        if (names[i] && text_is(word, names[i])) {
            *value = i;
            return true;
        }
    }
    return false;
}

static bool constant(const char *word, uint64_t *value)
{
    return find(word, status_names, ROCE_STATUS_END, value) ||
           find(word, verdict_names, ROCE_STATUS_END, value) ||
           find(word, part_names, G_N_ELEMENTS(part_names), value);
}

static struct label value_name(enum unit unit, uint64_t value)
{
    if (unit == UNIT_WORD)
        return wire_name_among(value, part_names, G_N_ELEMENTS(part_names));
    bool has_own_name = unit == UNIT_VERDICT && value < ROCE_STATUS_END && verdict_names[value];

    return wire_name_among(value, has_own_name ? verdict_names : status_names, ROCE_STATUS_END);
}

const struct vocabulary roce_vocabulary = {
    .type_name = type_name,
    .field = field_of,
    .own_keys = own_keys,
    .has_field = roce_type_has_field,
    .is_data = is_data,
    .is_answer = is_answer,
    .gives_verdicts = is_answer,
    .constant = constant,
    .value_name = value_name,
};
