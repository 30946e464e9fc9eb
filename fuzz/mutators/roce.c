#include "common/text.h"
#include "mutators/mutator.h"
#include "protocols/roce/codec/icrc.h"
#include "support/frames.h"
#include "support/roce_frames.h"

enum {
    MAX_FRAMES = 64,
    QP_AT = 5, /* in the BTH, like the next three */
    PSN_AT = 9,
    MSN_AT = BTH_SIZE + 1,
    ADDRESS_AT = BTH_SIZE + 5, /* the low three bytes, like the next */
    LENGTH_AT = BTH_SIZE + 13,
    RELIABLE_OPCODES = 0x18,
};

#define ONE_OF(prng, values) ((values)[random_below(prng, G_N_ELEMENTS(values))])

struct mutation {
    struct prng *prng;
    GArray *frames;
    GArray *others;
};

static struct roce_frame *choose(const struct mutation *mutation, const GArray *frames)
{
    return AT(frames, struct roce_frame, random_below(mutation->prng, frames->len));
}

/* NULL unless the frame has that many bytes at that offset from its BTH. */
static uint8_t *field_of(const struct roce_frame *frame, size_t offset, size_t size)
{
    struct datagram datagram;

    if (!roce_frame_open(frame, &datagram) || offset + size > datagram.payload.size)
        return NULL;
    return frame->bytes + (datagram.payload.data - frame->bytes) + offset;
}

static void put(uint8_t *field, size_t size, size_t value)
{
    for (size_t i = 0; i < size; i++)
        field[i] = (uint8_t)(value >> 8 * (size - 1 - i));
}

/* Sets a field of 24 bits to a value near its own, or near that of another packet. */
static void change_number(struct mutation *mutation)
{
    static const size_t offsets[] = {PSN_AT, PSN_AT, PSN_AT, QP_AT, MSN_AT, ADDRESS_AT, LENGTH_AT};
    static const size_t steps[] = {0, 0, 1, 1, 1, 2, 3, 256, 512, 1024, 32768, 65536, 1 << 23};
    size_t offset = ONE_OF(mutation->prng, offsets);
    size_t step = ONE_OF(mutation->prng, steps);
    uint8_t *field = field_of(choose(mutation, mutation->frames), offset, 3);
    const uint8_t *model = field_of(choose(mutation, mutation->frames), offset, 3);

    if (!field)
        return;
    model = model && random_below(mutation->prng, 2) ? model : field;
    size_t value = (size_t)model[0] << 16 | (size_t)model[1] << 8 | model[2];

    put(field, 3, random_below(mutation->prng, 2) ? value + step : value - step);
}

static void change_syndrome(struct mutation *mutation)
{
    static const uint8_t syndromes[] = {0x1F, 0x1F, 0x20, 0x21, 0x30, 0x40, 0x60, 0x60, 0x61, 0x64};
    uint8_t *field = field_of(choose(mutation, mutation->frames), BTH_SIZE, 1);

    if (field)
        *field = ONE_OF(mutation->prng, syndromes);
}

/* Makes the lengths in the innermost headers fit a packet that ends where its frame does. */
static void mend_lengths(struct roce_frame *frame, size_t network, size_t bth, enum framing framing)
{
    const size_t udp_header = 8;
    const size_t global_header = 40;
    uint8_t *header = frame->bytes + network;
    size_t size = frame->size - network;

    if (framing == FRAMING_UDP)
        put(frame->bytes + bth - 4, 2, udp_header + frame->size - bth);
    if (framing == FRAMING_LRH)
        put(header + 4, 2, size / 4);
    else if (framing == FRAMING_UDP && *header >> 4 == 4)
        put(header + 2, 2, size);
    else
        put(header + 4, 2, size - global_header);
}

/* The new size is that of some extension headers and a payload that is short or at a boundary. */
static void change_opcode_and_size(struct mutation *mutation)
{
    static const size_t headers[] = {0, 0, 4, 4, 12, 16, 16, 20, 28};
    static const size_t payloads[] = {0, 0, 0, 1, 4, 252, 256, 256, 256, 260, 512};
    struct roce_frame *frame = choose(mutation, mutation->frames);
    struct datagram datagram;

    if (!roce_frame_open(frame, &datagram))
        return;
    size_t network = (size_t)(datagram.network_header - frame->bytes);
    size_t bth = (size_t)(datagram.payload.data - frame->bytes);
    unsigned way = random_below(mutation->prng, 3);

    if (way != 0)
        frame->bytes[bth] = (uint8_t)random_below(mutation->prng, RELIABLE_OPCODES);
    if (way == 1)
        return;
    uint8_t *old = frame->bytes;
    size_t content = ONE_OF(mutation->prng, headers);

    content += random_below(mutation->prng, 4) ? ONE_OF(mutation->prng, payloads)
                                               : random_below(mutation->prng, 64);
    *frame = roce_frame_resized(frame, bth + BTH_SIZE + content + ICRC_SIZE);
    g_free(old);
    frame->missing = 0;
    mend_lengths(frame, network, bth, datagram.framing);
}

/* Delays a frame and all after it, by about a timeout, an RNR wait or the time for a QP's reuse. */
static void pause_capture(struct mutation *mutation)
{
    static const uint32_t pauses[] = {2, 40, 998, 1000, 2560, 30000, 1000000};
    const uint32_t second = SECOND / MICROSECOND;
    uint32_t pause = ONE_OF(mutation->prng, pauses);

    for (guint i = random_below(mutation->prng, mutation->frames->len); i < mutation->frames->len;
         i++) {
        struct roce_frame *frame = AT(mutation->frames, struct roce_frame, i);

        frame->seconds += (frame->microseconds + pause) / second;
        frame->microseconds = (frame->microseconds + pause) % second;
    }
}

/* The copy takes the time of its new neighbour. */
static void insert_copy(struct mutation *mutation, const struct roce_frame *frame)
{
    struct roce_frame copy = roce_frame_resized(frame, frame->size);
    guint index = random_below(mutation->prng, mutation->frames->len);
    const struct roce_frame *neighbour = AT(mutation->frames, struct roce_frame, index);

    copy.seconds = neighbour->seconds;
    copy.microseconds = neighbour->microseconds & ~1U;
    g_array_insert_val(mutation->frames, index + random_below(mutation->prng, 2), copy);
}

static void duplicate(struct mutation *mutation)
{
    insert_copy(mutation, choose(mutation, mutation->frames));
}

static void splice(struct mutation *mutation)
{
    if (mutation->others->len > 0)
        insert_copy(mutation, choose(mutation, mutation->others));
}

static void drop(struct mutation *mutation)
{
    g_array_remove_index(mutation->frames, random_below(mutation->prng, mutation->frames->len));
}

static void swap(struct mutation *mutation)
{
    struct roce_frame *one = choose(mutation, mutation->frames);
    struct roce_frame *other = choose(mutation, mutation->frames);
    struct roce_frame kept = *one;

    *one = *other;
    *other = kept;
}

/* Cuts a frame short, as a snap length does. */
static void truncate_frame(struct mutation *mutation)
{
    struct roce_frame *frame = choose(mutation, mutation->frames);
    size_t kept = 1 + random_below(mutation->prng, MIN(frame->size, 160));

    frame->missing += (uint16_t)(frame->size - kept);
    frame->size = kept;
}

void mutate_roce(struct prng *prng, GByteArray *input, struct srdlab_bytes other)
{
    static void (*const changes[])(struct mutation *mutation) = {
        change_number,
        change_number,
        change_number,
        change_opcode_and_size,
        change_opcode_and_size,
        change_syndrome,
        pause_capture,
        duplicate,
        duplicate,
        splice,
        drop,
        swap,
        truncate_frame,
    };
    g_autoptr(GArray) frames = roce_frames_read(input->data, input->len);
    g_autoptr(GArray) others = roce_frames_read(other.data, other.size);
    struct mutation mutation = {prng, frames, others};

    for (unsigned left = 1U << random_below(prng, 3); left > 0 && frames->len > 0; left--)
        (frames->len > MAX_FRAMES ? drop : ONE_OF(prng, changes))(&mutation);
    g_byte_array_set_size(input, FRAMES_FILE_HEADER);
    for (guint i = 0; i < frames->len; i++) {
        struct roce_frame *frame = AT(frames, struct roce_frame, i);

        if (frame->microseconds % 2 == 0)
            roce_frame_mend_icrc(frame);
        roce_frames_write(input, frame);
    }
}
