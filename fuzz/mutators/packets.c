#include "common/text.h"
#include "mutators/mutator.h"
#include "protocols/srd/codec/wire.h"
#include "support/frames.h"
#include "support/roce_frames.h"

enum {
    MAX_FRAMES = 48,
};

struct mutation {
    struct prng *prng;
    GArray *frames;
    GArray *others;
    GPtrArray *payloads; /* that frames now point to */
};

static struct fuzz_frame *choose(const struct mutation *mutation, const GArray *frames)
{
    return AT(frames, struct fuzz_frame, random_below(mutation->prng, frames->len));
}

static void set_payload(struct mutation *mutation, struct fuzz_frame *frame, GByteArray *payload)
{
    g_ptr_array_add(mutation->payloads, payload);
    frame->payload = (struct srdlab_bytes){payload->data, payload->len};
    frame->missing = 0;
}

static bool peek(const struct fuzz_frame *frame, struct wire_packet *packet)
{
    const struct srdlab_bytes *payload = &frame->payload;

    return payload->size >= WIRE_SMALLEST &&
           wire_peek(*payload, payload->size, payload->data[1], packet);
}

/* Returns the field of other packets with which a device compares this one. */
static unsigned counterpart(unsigned field)
{
    if (field == F_CLOCK || field == F_EXPIRES)
        return field == F_CLOCK ? F_EXPIRES : F_CLOCK;
    return field == F_FLOOR ? F_PSN : field;
}

static enum wire_type any_type(struct prng *prng)
{
    unsigned type;

    do
        type = random_below(prng, WIRE_TYPE_END);
    while (!wire_is_type(type));
    return type;
}

/* Returns a value near the field's own, near that of another packet, or at a boundary. */
static uint64_t plausible(const struct mutation *mutation, unsigned field, uint64_t value)
{
    static const uint64_t edges[] = {
        0, 1, 7, 9, 10, 19, 77, 200, 1232, 8928, 32768, UINT64_MAX / 4, UINT64_MAX / 2, UINT64_MAX};
    struct wire_packet other;
    unsigned way = random_below(mutation->prng, 4);

    if (way == 0)
        value = edges[random_below(mutation->prng, G_N_ELEMENTS(edges))];
    if (way >= 2 && peek(choose(mutation, mutation->frames), &other))
        value = other.f[way == 2 ? counterpart(field) : field];
    if (way == 1 || random_below(mutation->prng, 3) == 0)
        value += (uint64_t)random_below(mutation->prng, 7) - 3;
    return value & wire_field_max(field);
}

static void change_body(const struct mutation *mutation, struct wire_packet *packet,
                        GByteArray *body)
{
    uint64_t first = packet->f[F_FLOOR];

    for (unsigned left = random_below(mutation->prng, 4); packet->type == WIRE_ACK && left > 0;
         left--) {
        struct wire_range range = {.first = first + random_below(mutation->prng, 3)};

        range.last =
            range.first + random_below(mutation->prng, 1U << random_below(mutation->prng, 12));
        range.verdict = random_below(mutation->prng, 2) ? plausible(mutation, F_VERDICT, 0) : 0;
        wire_range_append(body, packet->f[F_FLOOR], range);
        first = range.last + 1;
    }
    for (unsigned left = random_below(mutation->prng, 20); packet->type != WIRE_ACK && left > 0;
         left--)
        g_byte_array_append(body, &(uint8_t){(uint8_t)random_below(mutation->prng, 24)}, 1);
    packet->body = (struct srdlab_bytes){body->data, body->len};
}

static void change_packet(struct mutation *mutation)
{
    struct fuzz_frame *frame = choose(mutation, mutation->frames);
    g_autoptr(GByteArray) body = g_byte_array_new();
    uint8_t extension[WIRE_MAX_EXTRA] = {0};
    size_t odd_size = random_below(mutation->prng, 2) ? WIRE_CE_COUNT_SIZE : WIRE_MAX_EXTRA;
    size_t extension_size = random_below(mutation->prng, 16) == 0 ? odd_size : 0;
    struct wire_packet packet;
    unsigned field;

    if (!peek(frame, &packet))
        return;
    if (random_below(mutation->prng, 8) == 0)
        packet.type = any_type(mutation->prng);
    if (random_below(mutation->prng, 4) == 0)
        change_body(mutation, &packet, body);
    extension_size = MAX(extension_size, wire_extra_bytes(&packet, extension).size);
    wire_frame(&packet, extension_size);
    /* A change to the framing mostly makes the packet malformed, so it is rare. */
    do
        field = random_below(mutation->prng, WIRE_FIELD_END);
    while (!wire_has_field(packet.type, field) ||
           (field >= F_VERSION && field < F_FLAGS && random_below(mutation->prng, 4)));
    packet.f[field] = plausible(mutation, field, packet.f[field]);
    wire_extra_bytes(&packet, extension);
    set_payload(mutation, frame,
                wire_encode(&packet, (struct srdlab_bytes){extension, extension_size}));
}

static void insert(struct mutation *mutation, struct fuzz_frame frame)
{
    g_array_insert_val(mutation->frames, random_below(mutation->prng, mutation->frames->len + 1),
                       frame);
}

static void duplicate(struct mutation *mutation)
{
    insert(mutation, *choose(mutation, mutation->frames));
}

static void splice(struct mutation *mutation)
{
    if (mutation->others->len > 0)
        insert(mutation, *choose(mutation, mutation->others));
}

static void drop(struct mutation *mutation)
{
    g_array_remove_index(mutation->frames, random_below(mutation->prng, mutation->frames->len));
}

static void move(struct mutation *mutation)
{
    unsigned index = random_below(mutation->prng, mutation->frames->len);
    struct fuzz_frame frame = *AT(mutation->frames, struct fuzz_frame, index);

    g_array_remove_index(mutation->frames, index);
    insert(mutation, frame);
}

/* Joins two packets in one datagram, as GSO does. */
static void merge(struct mutation *mutation)
{
    struct fuzz_frame *frame = choose(mutation, mutation->frames);
    const struct fuzz_frame *next = choose(mutation, mutation->frames);
    GByteArray *both = g_byte_array_new();

    g_byte_array_append(both, frame->payload.data, (guint)frame->payload.size);
    g_byte_array_append(both, next->payload.data, (guint)next->payload.size);
    set_payload(mutation, frame, both);
}

/* Cuts a frame short, as a snap length does. */
static void truncate_frame(struct mutation *mutation)
{
    struct fuzz_frame *frame = choose(mutation, mutation->frames);
    size_t kept = random_below(mutation->prng, MIN(frame->payload.size, 80));

    frame->missing += frame->payload.size - kept;
    frame->payload.size = kept;
}

static void mutate_srd(struct prng *prng, GByteArray *input, struct srdlab_bytes other)
{
    static void (*const changes[])(struct mutation *mutation) = {
        change_packet, change_packet, change_packet,  change_packet, change_packet,
        change_packet, duplicate,     duplicate,      splice,        drop,
        move,          merge,         truncate_frame,
    };
    g_autofree uint8_t *original = g_memdup2(input->data, input->len);
    g_autoptr(GArray) frames = frames_read(original, input->len);
    g_autoptr(GArray) others = frames_read(other.data, other.size);
    g_autoptr(GPtrArray) payloads =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
    struct mutation mutation = {prng, frames, others, payloads};

    if (frames->len == 0)
        return;
    for (unsigned left = 1U << random_below(prng, 3); left > 0 && frames->len > 0; left--)
        (frames->len > MAX_FRAMES ? drop
                                  : changes[random_below(prng, G_N_ELEMENTS(changes))])(&mutation);
    g_byte_array_set_size(input, FRAMES_FILE_HEADER);
    for (guint i = 0; i < frames->len; i++)
        frames_write(input, AT(frames, struct fuzz_frame, i));
}

void mutate_packets(struct prng *prng, GByteArray *input, struct srdlab_bytes other)
{
    (roce_frames_recognise(input->data, input->len) ? mutate_roce : mutate_srd)(prng, input, other);
}
