#include "writer.h"

#include "common/text.h"
#include "protocols/srd/codec/describe.h"

enum {
    TYPE_AT = 1,
};

/* A GRANT tells the MTU that its device had. */
static uint64_t mtu_of(const struct flow *flow, const struct srdlab_address *device)
{
    uint64_t headers = USUAL_MTU - address_udp_room(device, USUAL_MTU);
    uint64_t largest = SMALLEST_MTU - headers;
    bool has_grant = false;

    for (guint i = 0; i < flow->packets->len; i++) {
        const struct observation *seen =
            ((const struct flow_packet *)flow->packets->pdata[i])->seen;

        has_grant |= seen->packet.type == WIRE_GRANT;
        largest = MAX(largest, MAX(seen->packet.f[F_LENGTH], seen->packet.f[F_MAX_PACKET]));
    }
    return CLAMP(largest + headers, has_grant ? 0U : USUAL_MTU, UINT16_MAX);
}

/* A device shows that by its own handshake. A capture that starts later shows it by a count. */
static bool had_ecn(const struct flow *flow, const struct srdlab_address *device)
{
    for (guint i = 0; i < flow->packets->len; i++) {
        const struct flow_packet *packet = flow->packets->pdata[i];
        const struct observation *seen = packet->seen;

        if (!packet->context)
            continue;
        bool is_own = address_equal(&seen->from, device);

        if (is_own && wire_extensions(&seen->packet) & EXTENSION_ECN)
            return true;
        if (!packet->context->grant && seen->packet.f[F_FLAGS] & WIRE_COUNTED &&
            (is_own || address_equal(&seen->to, device)))
            return true;
    }
    return false;
}

struct writer writer_begin(const struct flow *flow, const struct srdlab_address *device,
                           const char *role)
{
    struct writer writer = {flow, device, g_string_new("format 1\n"), .qps = key_table_new(g_free)};

    EMIT(&writer, "title The IUT as the %s %s of a capture\n", role, address_show(device).text);
    EMIT(&writer, "ip %d\nmtu %" PRIu64 "\n", address_is_ipv4(device) ? 4 : 6,
         mtu_of(flow, device));
    writer.has_ecn = had_ecn(flow, device);
    if (writer.has_ecn)
        EMIT(&writer, "extensions ecn\n");
    return writer;
}

char *writer_end(struct writer *writer)
{
    g_hash_table_unref(writer->qps);
    return g_string_free(writer->text, false);
}

void writer_wait_for(struct writer *writer, const struct flow_packet *packet)
{
    const uint64_t day = 86400 * SECOND; /* the most that one number can say */

    if (packet->time <= writer->now)
        return;
    writer->now = packet->time;
    if (packet->time < day)
        EMIT(writer, "at %" PRIu64 "ns\n", packet->time);
    else
        EMIT(writer, "at %" PRIu64 "*86400s+%" PRIu64 "ns\n", packet->time / day,
             packet->time % day);
}

const char *writer_host(struct writer *writer, const struct srdlab_address *address)
{
    if (!writer->has_peer)
        writer->peer = *address;
    writer->has_peer = true;
    if (address_equal(address, &writer->peer))
        return "peer";
    return address_same_ip(address, &writer->peer) ? "sibling" : "other";
}

struct writer_qp *writer_qp(struct writer *writer, uint64_t number, bool unreliable)
{
    struct writer_qp *qp = key_table_get(writer->qps, NULL, number, sizeof *qp);

    if (qp->exists)
        return qp;
    qp->exists = true;
    qp->is_first = !unreliable && !writer->first_qp_is_taken;
    writer->first_qp_is_taken |= qp->is_first;
    if (!qp->is_first)
        EMIT(writer, "create qp%s as q%" PRIu64 "\n", unreliable ? " unreliable=1" : "", number);
    return qp;
}

struct label writer_qp_argument(const struct writer_qp *qp, const char *key)
{
    struct label argument = {""};

    if (!qp->is_first)
        g_snprintf(argument.text, sizeof argument.text, " %s=q%" PRIu64, key, qp->key.number);
    return argument;
}

void writer_append_bytes(struct writer *writer, const char *key, struct srdlab_bytes bytes)
{
    g_autofree char *hex = text_hex(bytes.data, bytes.size);

    EMIT(writer, " %s=0x", key);
    g_string_append(writer->text, hex);
}

bool writer_peek(const struct observation *seen, struct wire_packet *packet)
{
    struct srdlab_bytes bytes = seen->bytes;
    unsigned type = bytes.size > TYPE_AT ? bytes.data[TYPE_AT] : 0;

    return wire_peek(bytes, bytes.size,
                     type >= WIRE_OPEN && type < WIRE_PLAIN_TYPE_END ? type : WIRE_SEND, packet);
}

/* Whether the runner would give the field that value anyway. */
static bool is_default_value(const struct writer *writer, const struct wire_packet *packet,
                             unsigned field)
{
    const uint64_t *f = packet->f;

    switch (field) {
    case F_VERSION:
    case F_TYPE:
    case F_LENGTH:
    case F_HLEN:
    case F_CE_COUNT: /* It is among the extra header bytes. */
        return true;
    case F_COOKIE:
    case F_CLOCK:
        return packet->type == WIRE_GRANT;
    case F_EXTENSIONS:
        return f[field] == (writer->has_ecn ? EXTENSION_ECN : 0);
    case F_SERVICE_PORT:
        return f[field] != 0;
    case F_FLOOR:
        return wire_is_data(packet->type);
    case F_FLAGS: /* With ECN echo, the runner would add a count to an ACK. */
        return f[field] == 0 && f[F_IMMEDIATE] == 0 &&
               !(writer->has_ecn && packet->type == WIRE_ACK);
    case F_IMMEDIATE:
        return f[field] == 0 && !(f[F_FLAGS] & WIRE_IMMEDIATE);
    case F_EXTENT:
        return f[field] == 0 && packet->type != WIRE_READ && !(f[F_FLAGS] & WIRE_IMMEDIATE);
    case F_TOKEN:
        return f[field] == 0 && (packet->type == WIRE_OPEN || packet->type == WIRE_UD);
    default:
        return false;
    }
}

static void append_fields(struct writer *writer, const struct wire_packet *packet, uint64_t mapped)
{
    for (unsigned field = 0; field < WIRE_FIELD_END; field++) {
        if (mapped & FIELD(field) || !wire_has_field(packet->type, field) ||
            is_default_value(writer, packet, field))
            continue;
        if (wire_field_max(field) == UINT64_MAX)
            EMIT(writer, " %s=0x%" PRIx64, wire_field_name(field), packet->f[field]);
        else
            EMIT(writer, " %s=%" PRIu64, wire_field_name(field), packet->f[field]);
    }
}

/* Appends what no field can express: the framing, reserved bytes and a wrong CRC. */
static void append_anomalies(struct writer *writer, struct wire_packet packet,
                             struct srdlab_bytes bytes)
{
    size_t header = wire_header_size(packet.type);
    struct srdlab_bytes extension = {bytes.data + header,
                                     (size_t)(packet.body.data - bytes.data) - header};

    wire_frame(&packet, extension.size);
    g_autoptr(GByteArray) mask = wire_encode(&packet, extension);
    size_t mask_size = 0;

    for (size_t i = 0; i < header; i++) {
        mask->data[i] ^= bytes.data[i];
        mask_size = mask->data[i] ? i + 1 : mask_size;
    }
    if (extension.size > 0)
        writer_append_bytes(writer, "extension", extension);
    if (mask_size > 0)
        writer_append_bytes(writer, "xor", (struct srdlab_bytes){mask->data, mask_size});
    if (wire_crc_stored(bytes) != wire_crc_computed(bytes))
        EMIT(writer, " flip=%zu", bytes.size - 1);
}

void writer_inject(struct writer *writer, const struct flow_packet *packet, uint64_t mapped,
                   const char *arguments)
{
    const struct observation *seen = packet->seen;
    const char *host = seen->condition == PACKET_WHOLE ? writer_host(writer, &seen->from) : "peer";
    struct wire_packet fields;
    bool has_header = writer_peek(seen, &fields);
    g_autofree char *type = g_ascii_strdown(has_header ? wire_type_name(fields.type) : "raw", -1);

    writer_wait_for(writer, packet);
    EMIT(writer, "inject %s from=%s port=%u%s", type, host, MAX((unsigned)seen->port, 1U),
         arguments);
    if (writer->has_ecn)
        EMIT(writer, " ecn=%s", ecn_name(seen->ecn));
    if (has_header) {
        append_fields(writer, &fields, mapped);
        append_anomalies(writer, fields, seen->bytes);
    }
    if (!has_header || fields.body.size > 0 ||
        (wire_has_field(fields.type, F_DEST_QP) && fields.type != WIRE_READ))
        writer_append_bytes(writer, "data", has_header ? fields.body : seen->bytes);
    EMIT(writer, "  # frame %" PRIu64 "\n", seen->frame);
}
