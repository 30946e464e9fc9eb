#include "common/text.h"
#include "mutators/mutator.h"
#include "protocols/srd/codec/wire.h"
#include "support/frames.h"

enum {
    MOST_FRAMES = 48,
};

struct atomic_file {
    struct prng *prng;
    GArray *frames;
    GArray *others;
    GPtrArray *payloads; /* that frames now point to */
};

static struct fuzz_frame *choose(const struct atomic_file *draft, const GArray *frames)
{
    return AT(frames, struct fuzz_frame, roll(draft->prng, frames->len));
}

static void set_payload(struct atomic_file *draft, struct fuzz_frame *frame, GByteArray *payload)
{
    g_ptr_array_add(draft->payloads, payload);
    frame->payload = (struct srdlab_bytes){payload->data, payload->len};
    frame->missing = 0;
}

static bool peek(const struct fuzz_frame *frame, struct wire_packet *packet)
{
    const struct srdlab_bytes *payload = &frame->payload;

    return payload->size >= WIRE_SMALLEST && payload->data[1] >= WIRE_OPEN &&
           payload->data[1] < WIRE_TYPE_END &&
           wire_peek(*payload, payload->size, payload->data[1], packet);
}

/* Near its own value or that of another packet, or at an edge. */
static uint64_t plausible(const struct atomic_file *draft, enum wire_field field, uint64_t value)
{
    static const uint64_t edges[] = {
        0, 1, 7, 9, 10, 77, 200, 1232, 8928, 32768, UINT64_MAX / 4, UINT64_MAX / 2, UINT64_MAX};
    struct wire_packet other;
    unsigned way = roll(draft->prng, 4);

    if (way == 0)
        value = edges[roll(draft->prng, G_N_ELEMENTS(edges))];
    if (way >= 2 && peek(choose(draft, draft->frames), &other))
        value = other.f[field == F_FLOOR && way == 2 ? F_PSN : field];
    if (way == 1 || roll(draft->prng, 3) == 0)
        value += (uint64_t)roll(draft->prng, 7) - 3;
    return value & wire_field_max(field);
}

static void change_body(const struct atomic_file *draft, struct wire_packet *packet,
                        GByteArray *body)
{
    uint64_t first = packet->f[F_FLOOR];

    for (unsigned left = roll(draft->prng, 4); packet->type == WIRE_ACK && left > 0; left--) {
        struct wire_range range = {.first = first + roll(draft->prng, 3)};

        range.last = range.first + roll(draft->prng, 1U << roll(draft->prng, 12));
        range.verdict = roll(draft->prng, 2) ? plausible(draft, F_VERDICT, 0) : 0;
        wire_range_append(body, packet->f[F_FLOOR], range);
        first = range.last + 1;
    }
    for (unsigned left = roll(draft->prng, 20); packet->type != WIRE_ACK && left > 0; left--)
        g_byte_array_append(body, &(uint8_t){(uint8_t)roll(draft->prng, 24)}, 1);
    packet->body = (struct srdlab_bytes){body->data, body->len};
}

static void change_packet(struct atomic_file *draft)
{
    static const uint8_t extension[4] = {1};
    struct fuzz_frame *frame = choose(draft, draft->frames);
    g_autoptr(GByteArray) body = g_byte_array_new();
    size_t extension_size = roll(draft->prng, 16) == 0 ? sizeof extension : 0;
    struct wire_packet packet;
    enum wire_field field;

    if (!peek(frame, &packet))
        return;
    if (roll(draft->prng, 8) == 0)
        packet.type = WIRE_OPEN + roll(draft->prng, WIRE_TYPE_END - WIRE_OPEN);
    if (roll(draft->prng, 4) == 0)
        change_body(draft, &packet, body);
    wire_frame(&packet, extension_size);
    do
        field = roll(draft->prng, 32) ? F_FLAGS + roll(draft->prng, WIRE_FIELD_END - F_FLAGS)
                                      : roll(draft->prng, F_FLAGS);
    while (!wire_has_field(packet.type, field));
    packet.f[field] = plausible(draft, field, packet.f[field]);
    set_payload(draft, frame,
                wire_encode(&packet, (struct srdlab_bytes){extension, extension_size}));
}

static void insert(struct atomic_file *draft, struct fuzz_frame frame)
{
    g_array_insert_val(draft->frames, roll(draft->prng, draft->frames->len + 1), frame);
}

static void duplicate(struct atomic_file *draft)
{
    insert(draft, *choose(draft, draft->frames));
}

static void borrow(struct atomic_file *draft)
{
    if (draft->others->len > 0)
        insert(draft, *choose(draft, draft->others));
}

static void drop(struct atomic_file *draft)
{
    g_array_remove_index(draft->frames, roll(draft->prng, draft->frames->len));
}

static void move(struct atomic_file *draft)
{
    unsigned index = roll(draft->prng, draft->frames->len);
    struct fuzz_frame frame = *AT(draft->frames, struct fuzz_frame, index);

    g_array_remove_index(draft->frames, index);
    insert(draft, frame);
}

/* As GSO does. */
static void merge(struct atomic_file *draft)
{
    struct fuzz_frame *frame = choose(draft, draft->frames);
    const struct fuzz_frame *next = choose(draft, draft->frames);
    GByteArray *both = g_byte_array_new();

    g_byte_array_append(both, frame->payload.data, (guint)frame->payload.size);
    g_byte_array_append(both, next->payload.data, (guint)next->payload.size);
    set_payload(draft, frame, both);
}

/* As a snap length does. */
static void cut(struct atomic_file *draft)
{
    struct fuzz_frame *frame = choose(draft, draft->frames);
    size_t kept = roll(draft->prng, MIN(frame->payload.size, 80));

    frame->missing += frame->payload.size - kept;
    frame->payload.size = kept;
}

void mutate_packets(struct prng *prng, GByteArray *input, struct srdlab_bytes other)
{
    static void (*const changes[])(struct atomic_file * draft) = {
        change_packet, change_packet, change_packet, change_packet, change_packet,
        change_packet, duplicate,     duplicate,     borrow,        drop,
        move,          merge,         cut,
    };
    g_autofree uint8_t *original = g_memdup2(input->data, input->len);
    g_autoptr(GArray) frames = frames_read(original, input->len);
    g_autoptr(GArray) others = frames_read(other.data, other.size);
    g_autoptr(GPtrArray) payloads =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
    struct atomic_file draft = {prng, frames, others, payloads};

    if (frames->len == 0)
        return;
    for (unsigned left = 1U << roll(prng, 3); left > 0 && frames->len > 0; left--)
        (frames->len > MOST_FRAMES ? drop : changes[roll(prng, G_N_ELEMENTS(changes))])(&draft);
    g_byte_array_set_size(input, FRAMES_FILE_HEADER);
    for (guint i = 0; i < frames->len; i++)
        frames_write(input, AT(frames, struct fuzz_frame, i));
}
