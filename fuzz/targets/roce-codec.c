/* RoCE's framings and its codec, on each frame alone and on changed copies of it. */
#include "common/text.h"
#include "protocols/roce/codec/icrc.h"
#include "support/fuzz.h"
#include "support/roce_frames.h"

static bool is_intact(const struct roce_packet *packet)
{
    return packet->condition == ROCE_WHOLE && !packet->icrc_mistake;
}

static bool has_the_same_fields(const struct roce_packet *one, const struct roce_packet *other)
{
    return one->opcode == other->opcode && one->qp == other->qp && one->psn == other->psn &&
           one->size == other->size && one->address == other->address &&
           one->length == other->length && one->answer == other->answer && one->msn == other->msn &&
           address_equal(&one->from, &other->from) && address_equal(&one->to, &other->to);
}

static void check_bounds(const struct datagram *datagram, const struct roce_packet *packet)
{
    const struct srdlab_bytes *content = &packet->content;
    struct roce_cm_message message;

    if (packet->condition == ROCE_HEADER_CUT || packet->lacks_headers)
        return;
    size_t headers = content->size - packet->payload.size;

    FUZZ_CHECK(content->data == datagram->payload.data + BTH_SIZE &&
                   BTH_SIZE + content->size <= datagram->payload.size,
               "content-outside-the-frame");
    FUZZ_CHECK(BTH_SIZE + headers + packet->size + packet->pad + ICRC_SIZE == datagram->size,
               "sizes-do-not-add-up");
    FUZZ_CHECK(!roce_decode_cm(packet, &message) || message.qp < ROCE_WRAP, "qp-out-of-range");
}

/* A snap length may hide fields, but must not change them or make the packet seem damaged. */
static void check_cut(const struct roce_frame *frame, const struct roce_packet *whole, size_t size)
{
    struct roce_frame cut = roce_frame_resized(frame, size);
    struct roce_packet packet;

    if (roce_frame_decode(&cut, &packet) && packet.condition != ROCE_HEADER_CUT)
        FUZZ_CHECK(packet.condition == ROCE_CUT && has_the_same_fields(&packet, whole),
                   "a-cut-changes-the-packet");
    g_free(cut.bytes);
}

static bool survives_flip(const struct roce_frame *frame, size_t offset, unsigned bit)
{
    struct roce_packet packet;

    frame->bytes[offset] ^= (uint8_t)(1U << bit);
    bool survives = roce_frame_decode(frame, &packet) && is_intact(&packet);

    frame->bytes[offset] ^= (uint8_t)(1U << bit);
    return survives;
}

/* ROCE-FMT-2: the ICRC covers all from the BTH on but its fifth byte, and not the hop count. */
static void check_icrc(const struct roce_frame *frame, const struct datagram *datagram,
                       uint32_t choice)
{
    size_t network = (size_t)(datagram->network_header - frame->bytes);
    size_t bth = (size_t)(datagram->payload.data - frame->bytes);
    size_t offset = choice / 8 % datagram->size;
    bool is_ipv4 = datagram->framing == FRAMING_UDP && frame->bytes[network] >> 4 == 4;

    FUZZ_CHECK(survives_flip(frame, bth + offset, choice % 8) == (offset == 4),
               "icrc-covers-the-wrong-bytes");
    if (datagram->framing != FRAMING_LRH)
        FUZZ_CHECK(survives_flip(frame, network + (is_ipv4 ? 8 : 7), choice % 8),
                   "icrc-covers-the-hop-count");
    if (datagram->framing == FRAMING_UDP)
        FUZZ_CHECK(survives_flip(frame, bth - 1, choice % 8), "icrc-covers-the-udp-checksum");
}

static void check_frame(const struct roce_frame *frame)
{
    struct datagram datagram;
    struct roce_packet packet;

    if (!roce_frame_decode(frame, &packet) || !roce_frame_open(frame, &datagram))
        return;
    size_t bth = (size_t)(datagram.payload.data - frame->bytes);
    /* Offload leaves a UDP length of 0, and the packet then ends wherever the frame does. */
    bool has_length =
        datagram.framing != FRAMING_UDP || frame->bytes[bth - 4] + frame->bytes[bth - 3] > 0;

    check_bounds(&datagram, &packet);
    if (!is_intact(&packet))
        return;
    check_icrc(frame, &datagram, packet.icrc);
    if (has_length)
        check_cut(frame, &packet, 1 + packet.icrc % MIN(bth + datagram.size - 1, bth + 64));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GArray) frames = roce_frames_read(data, size);

    for (guint i = 0; i < frames->len; i++)
        check_frame(AT(frames, struct roce_frame, i));
    return 0;
}
