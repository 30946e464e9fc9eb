#include "messages.h"

#include "common/prng.h"

enum {
    SMALLEST_SEGMENT = 1024, /* a smaller packet is the last of its WR */
    LARGEST_MESSAGE = 1 << 20,
};

/* A message that a later packet may belong to. */
struct continuation {
    struct key key;
    struct message *message;
};

struct finder {
    GHashTable *messages;
    GHashTable *unfinished; /* by where the next segment would lie */
};

static void free_message(void *pointer)
{
    struct message *message = pointer;

    g_ptr_array_unref(message->segments);
    g_byte_array_unref(message->bytes);
    g_free(message);
}

static struct message *take_continuation(GHashTable *continuations,
                                         const struct flow_packet *packet, uint64_t name)
{
    struct continuation *continuation = key_table_find(continuations, &packet->seen->to, name);
    struct message *message = continuation ? continuation->message : NULL;

    if (continuation)
        g_hash_table_remove(continuations, continuation);
    return message;
}

static void expect_continuation(GHashTable *continuations, const struct flow_packet *packet,
                                uint64_t name, struct message *message)
{
    struct continuation *continuation =
        key_table_get(continuations, &packet->seen->to, name, sizeof *continuation);

    continuation->message = message;
}

static uint64_t hash_of_target(const struct flow_packet *segment, uint64_t offset)
{
    const uint64_t *f = segment->seen->packet.f;
    uint64_t stream = prng_mix(f[F_TOKEN], f[F_RKEY] << 32 | f[F_SRC_QP] << 16 | f[F_DEST_QP]);

    return prng_mix(stream + f[F_TYPE], f[F_ADDRESS] + offset);
}

static struct message *add_segment(struct finder *finder, const struct flow_packet *segment)
{
    const struct wire_packet *packet = &segment->seen->packet;
    uint64_t size = wire_data_size(packet);
    bool is_rdma = packet->type == WIRE_READ || packet->type == WIRE_WRITE;
    struct message *message =
        is_rdma ? take_continuation(finder->unfinished, segment, hash_of_target(segment, 0)) : NULL;

    if (!message || (packet->f[F_FLAGS] && packet->f[F_EXTENT] == size)) {
        message = g_new0(struct message, 1);
        message->number = g_hash_table_size(finder->messages) + 1;
        message->first = segment;
        message->segments = g_ptr_array_new();
        message->bytes = g_byte_array_new();
        g_hash_table_insert(finder->messages, (void *)segment, message);
    }
    if (packet->body.size > 0)
        g_byte_array_append(message->bytes, packet->body.data, (guint)packet->body.size);
    message->size += size;
    if (packet->f[F_FLAGS])
        message->with_immediate = segment;
    else if (is_rdma && size >= SMALLEST_SEGMENT && message->size < LARGEST_MESSAGE)
        expect_continuation(finder->unfinished, segment, hash_of_target(segment, size), message);
    return message;
}

GHashTable *messages_find(const struct flow *flow, const struct srdlab_address *sender)
{
    g_autoptr(GHashTable) refused = key_table_new(g_free); /* by the content that drew an RNR */
    g_autoptr(GHashTable) unfinished = key_table_new(g_free);
    struct finder finder = {g_hash_table_new_full(NULL, NULL, NULL, free_message), unfinished};

    for (guint i = 0; i < flow->packets->len; i++) {
        const struct flow_packet *packet = flow->packets->pdata[i];
        bool is_first =
            packet->psn ? packet->psn->first == packet : packet->seen->packet.type == WIRE_UD;

        if (!is_first || !address_equal(&packet->seen->from, sender))
            continue;
        uint64_t content = wire_content_digest(&packet->seen->packet);
        struct message *message = take_continuation(refused, packet, content);

        if (!message)
            message = add_segment(&finder, packet);
        if (!packet->psn)
            continue;
        g_ptr_array_add(message->segments, (void *)packet);
        if (packet->psn->verdict == STATUS_RNR)
            expect_continuation(refused, packet, content, message);
    }
    return finder.messages;
}
