/* A differential target: the reference's codec and the monitor's must decode every datagram alike,
 * and encode it again to the same bytes. */
#include "codec/packet.h"
#include "common/text.h"
#include "protocols/srd/codec/describe.h"
#include "support/frames.h"
#include "support/fuzz.h"

#include <string.h>

static void compare_fields(const struct srd_packet *reference, const struct wire_packet *monitor)
{
    bool has_expires = reference->type == SRD_TYPE_STATELESS_WRITE; /* It shares `clock`'s place. */
    const uint64_t values[WIRE_FIELD_END] = {
        [F_TYPE] = reference->type,
        [F_FLAGS] = reference->flags,
        [F_SERVICE_PORT] = reference->service_port,
        [F_TOKEN] = reference->token,
        [F_NONCE] = reference->nonce,
        [F_PSN] = reference->psn,
        [F_PATH] = reference->path,
        [F_ATTEMPT] = reference->attempt,
        [F_FLOOR] = reference->floor,
        [F_VERDICT] = reference->verdict,
        [F_HOLD_NS] = reference->hold_ns,
        [F_WINDOW] = reference->window,
        [F_IDLE_MS] = reference->idle_ms,
        [F_CAPABILITIES] = reference->capabilities,
        [F_MAX_PACKET] = reference->max_packet,
        [F_ACK_DELAY_US] = reference->ack_delay_us,
        [F_DEST_QP] = reference->dest_qp,
        [F_SRC_QP] = reference->src_qp,
        [F_QKEY] = reference->qkey,
        [F_IMMEDIATE] = reference->immediate,
        [F_ADDRESS] = reference->address,
        [F_RKEY] = reference->rkey,
        [F_EXTENT] = reference->extent,
        [F_EXTENSIONS] = reference->extensions,
        [F_CE_COUNT] = reference->ce_count,
        [F_COOKIE] = reference->cookie,
        [F_CLOCK] = has_expires ? 0 : reference->clock,
        [F_EXPIRES] = has_expires ? reference->expires : 0,
    };

    for (unsigned field = 0; field < WIRE_FIELD_END; field++) {
        bool is_framing =
            field == F_VERSION || field == F_LENGTH || field == F_HLEN || field == F_LAG;

        if (!is_framing && values[field] != monitor->f[field])
            fuzz_found("codecs-differ-in-a-field", "%s", wire_field_name(field));
    }
    FUZZ_CHECK(reference->body == monitor->body.data && reference->body_size == monitor->body.size,
               "codecs-differ-in-the-body");
}

static void compare_encodings(const struct srd_packet *reference, struct wire_packet *monitor)
{
    /* The longest STATELESS_WRITE is above SRD_MAX_PACKET, so libsrd decodes it but sends none. */
    uint8_t datagram[UINT8_MAX + WIRE_MAX_BODY + WIRE_CRC_SIZE];

    memcpy(datagram + srd_packet_hlen(reference), reference->body, reference->body_size);
    size_t size = srd_packet_encode(reference, datagram);

    g_autoptr(GByteArray) other = wire_build(monitor);

    FUZZ_CHECK(size == other->len && memcmp(datagram, other->data, size) == 0,
               "codecs-write-other-bytes");
}

static void compare(struct srdlab_bytes datagram)
{
    static const char *const causes[] = {"",     "short", "version", "length", "crc", "type",
                                         "hlen", "body",  "field",   "range",  NULL};
    struct srd_packet reference;
    struct wire_packet monitor;
    enum srd_malformed reference_cause =
        srd_packet_decode(datagram.data, datagram.size, &reference);
    const char *monitor_cause = wire_decode_with(datagram, EXTENSIONS_KNOWN, &monitor);

    if (text_index(monitor_cause ? monitor_cause : "", causes) != (int)reference_cause)
        fuzz_found("codecs-differ-in-the-cause", "'%s' and '%s'", causes[reference_cause],
                   monitor_cause);
    if (monitor_cause)
        return;
    g_autoptr(GString) text = g_string_new(NULL);

    wire_describe(text, &monitor, monitor.f[F_PSN] / 2);
    compare_fields(&reference, &monitor);
    compare_encodings(&reference, &monitor);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GArray) frames = frames_read(data, size);

    for (guint i = 0; i < frames->len; i++) {
        g_autoptr(GByteArray) datagram = frames_datagram(AT(frames, struct fuzz_frame, i));

        compare((struct srdlab_bytes){datagram->data, datagram->len});
    }
    return 0;
}
