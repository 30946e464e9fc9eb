#include "describe.h"

#include "common/text.h"

#include <inttypes.h>

static const char *const type_names[WIRE_TYPE_END] = {
    [WIRE_OPEN] = "OPEN",
    [WIRE_GRANT] = "GRANT",
    [WIRE_RESET] = "RESET",
    [WIRE_ACK] = "ACK",
    [WIRE_SEND] = "SEND",
    [WIRE_WRITE] = "WRITE",
    [WIRE_READ] = "READ",
    [WIRE_RESPONSE] = "RESPONSE",
    [WIRE_UD] = "UD",
    [WIRE_STATELESS_WRITE] = "STATELESS_WRITE",
    [WIRE_STATELESS_READ] = "STATELESS_READ",
    [WIRE_STATELESS_REPLY] = "STATELESS_REPLY",
    [WIRE_PROBE] = "PROBE",
    [WIRE_CLOCK] = "CLOCK",
};

/* By number; 16 and 17 are not in use. */
static const char *const status_names[STATUS_END + 1] = {
    "success",      "flushed",   "internal",     "unsupported",  "invalid_ah",
    "invalid_lkey", "too_long",  "bad_rkey",     "reset",        "bad_qp",
    "rnr",          "too_short", "bad_response", "unresponsive", "no_ah",
    "unreachable",  "16",        "17",           "mismatch",
};

static const unsigned shown_fields[] = {
    F_FLAGS,      F_TOKEN,    F_NONCE,  F_PSN,       F_PATH,         F_ATTEMPT,    F_FLOOR,
    F_VERDICT,    F_HOLD_NS,  F_WINDOW, F_IDLE_MS,   F_CAPABILITIES, F_MAX_PACKET, F_ACK_DELAY_US,
    F_DEST_QP,    F_SRC_QP,   F_QKEY,   F_IMMEDIATE, F_ADDRESS,      F_RKEY,       F_EXTENT,
    F_EXTENSIONS, F_CE_COUNT, F_COOKIE, F_CLOCK,     F_EXPIRES,
};

const char *wire_type_name(enum wire_type type)
{
    return type < WIRE_TYPE_END ? type_names[type] : NULL;
}

struct label wire_status_name(uint64_t status)
{
    return wire_name_among(status, status_names, STATUS_END);
}

struct label wire_verdict_name(uint64_t verdict)
{
    return verdict == WIRE_ACCEPTED ? (struct label){"accepted"} : wire_status_name(verdict);
}

struct label wire_verdict_name_in(enum wire_type type, uint64_t verdict)
{
    bool is_expired = type == WIRE_STATELESS_REPLY && verdict == WIRE_EXPIRED;

    return is_expired ? (struct label){"expired"} : wire_verdict_name(verdict);
}

bool wire_status_named(const char *name, uint64_t *status)
{
    int index = text_is(name, "accepted") ? WIRE_ACCEPTED : text_index(name, status_names);

    if (index >= 0)
        *status = (uint64_t)index;
    return index >= 0;
}

static bool is_worth_showing(const struct wire_packet *packet, unsigned field)
{
    if (!wire_has_field(packet->type, field))
        return false;
    if (field == F_IMMEDIATE)
        return packet->f[F_FLAGS] & WIRE_IMMEDIATE;
    if (field == F_CE_COUNT)
        return packet->f[F_FLAGS] & WIRE_COUNTED;
    if (packet->type == WIRE_GRANT && (field == F_COOKIE || field == F_CLOCK))
        return wire_is_stateless_handshake(packet);
    if (field == F_FLAGS || field == F_TOKEN || field == F_HOLD_NS || field == F_EXTENT ||
        field == F_EXTENSIONS)
        return packet->f[field] != 0;
    return true;
}

static void describe_field(GString *line, const struct wire_packet *packet, unsigned field,
                           uint64_t first_psn)
{
    uint64_t value = packet->f[field];
    bool is_time = field == F_CLOCK || field == F_EXPIRES;

    g_string_append_printf(line, " %s=", wire_field_name(field));
    if (field == F_PSN || field == F_FLOOR)
        g_string_append(line, wire_psn_name(value, first_psn).text);
    else if (field == F_VERDICT)
        g_string_append(line, wire_verdict_name_in(packet->type, value).text);
    else if ((wire_field_max(field) == UINT64_MAX && !is_time) || field == F_QKEY ||
             field == F_RKEY)
        g_string_append_printf(line, "0x%" PRIx64, value);
    else
        g_string_append_printf(line, "%" PRIu64, value);
}

void wire_describe(GString *line, const struct wire_packet *packet, uint64_t first_psn)
{
    g_string_append(line, wire_type_name(packet->type));
    for (size_t i = 0; i < G_N_ELEMENTS(shown_fields); i++) {
        if (is_worth_showing(packet, shown_fields[i]))
            describe_field(line, packet, shown_fields[i],
                           packet->type == WIRE_GRANT ? NEVER : first_psn);
    }
    for (size_t i = 0; i < wire_range_count(packet); i++) {
        struct wire_range range = wire_range_at(packet, i);

        g_string_append_printf(line, "%s%s..%s:%s", i == 0 ? " ranges=" : ",",
                               wire_psn_name(range.first, first_psn).text,
                               wire_psn_name(range.last, first_psn).text,
                               wire_verdict_name(range.verdict).text);
    }
    if (packet->type != WIRE_ACK && packet->body.size > 0) {
        g_string_append(line, " data=");
        wire_describe_bytes(line, packet->body);
    }
}
