/* The reference's codec and the judge's have to agree on every datagram, and on writing it again.
 */
#include "common/text.h"
#include "packet.h"
#include "protocols/srd/codec/describe.h"
#include "support/frames.h"
#include "support/fuzz.h"

#include <string.h>

static void compare_fields(const struct srd_packet *ours, const struct wire_packet *theirs)
{
    const uint64_t values[WIRE_FIELD_END] = {
        [F_TYPE] = ours->type,
        [F_FLAGS] = ours->flags,
        [F_SERVICE_PORT] = ours->service_port,
        [F_TOKEN] = ours->token,
        [F_NONCE] = ours->nonce,
        [F_PSN] = ours->psn,
        [F_PATH] = ours->path,
        [F_ATTEMPT] = ours->attempt,
        [F_FLOOR] = ours->floor,
        [F_VERDICT] = ours->verdict,
        [F_HOLD_NS] = ours->hold_ns,
        [F_WINDOW] = ours->window,
        [F_IDLE_MS] = ours->idle_ms,
        [F_CAPABILITIES] = ours->capabilities,
        [F_MAX_PACKET] = ours->max_packet,
        [F_ACK_DELAY_US] = ours->ack_delay_us,
        [F_DEST_QP] = ours->dest_qp,
        [F_SRC_QP] = ours->src_qp,
        [F_QKEY] = ours->qkey,
        [F_IMMEDIATE] = ours->immediate,
        [F_ADDRESS] = ours->address,
        [F_RKEY] = ours->rkey,
        [F_EXTENT] = ours->extent,
    };

    for (enum wire_field field = F_TYPE; field < WIRE_FIELD_END; field++) {
        bool is_framing = field == F_LENGTH || field == F_HLEN || field == F_LAG;

        if (!is_framing && values[field] != theirs->f[field])
            fuzz_found("codecs-differ-in-a-field", "%s", wire_field_name(field));
    }
    FUZZ_CHECK(ours->body == theirs->body.data && ours->body_size == theirs->body.size,
               "codecs-differ-in-the-body");
}

static void compare_encodings(const struct srd_packet *ours, struct wire_packet *theirs)
{
    uint8_t datagram[SRD_MAX_PACKET];

    memcpy(srd_packet_body(ours->type, datagram), ours->body, ours->body_size);
    size_t size = srd_packet_encode(ours, datagram);

    wire_frame(theirs, 0);
    g_autoptr(GByteArray) other = wire_encode(theirs, (struct srdlab_bytes){0});

    FUZZ_CHECK(size == other->len && memcmp(datagram, other->data, size) == 0,
               "codecs-write-other-bytes");
}

static void compare(struct srdlab_bytes datagram)
{
    static const char *const causes[] = {"",     "short", "version", "length", "crc", "type",
                                         "hlen", "body",  "field",   "range",  NULL};
    struct srd_packet ours;
    struct wire_packet theirs;
    enum srd_malformed our_cause = srd_packet_decode(datagram.data, datagram.size, &ours);
    const char *their_cause = wire_decode(datagram, &theirs);

    if (text_index(their_cause ? their_cause : "", causes) != (int)our_cause)
        fuzz_found("codecs-differ-in-the-cause", "'%s' and '%s'", causes[our_cause], their_cause);
    if (their_cause)
        return;
    g_autoptr(GString) text = g_string_new(NULL);

    wire_describe(text, &theirs, theirs.f[F_PSN] / 2);
    compare_fields(&ours, &theirs);
    compare_encodings(&ours, &theirs);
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
