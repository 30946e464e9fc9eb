#include "messages.h"

#include "common/prng.h"

enum {
    SMALLEST_PIECE = 1024, /* a smaller packet is the last of its WR */
    LARGEST_MESSAGE = 1 << 20,
};

/* A message that a later packet may belong to. */
struct lead {
    struct key key;
    struct message *message;
};

struct finder {
    GHashTable *messages;
    GHashTable *refused;    /* by the content that drew an RNR */
    GHashTable *unfinished; /* by where the next piece would lie */
};

static void free_message(void *pointer)
{
    struct message *message = pointer;

    g_ptr_array_unref(message->pieces);
    g_byte_array_unref(message->bytes);
    g_free(message);
}

static struct message *follow(GHashTable *leads, const struct flow_packet *packet, uint64_t name)
{
    struct lead *lead = key_table_find(leads, &packet->seen->to, name);
    struct message *message = lead ? lead->message : NULL;

    if (lead)
        g_hash_table_remove(leads, lead);
    return message;
}

static void leave(GHashTable *leads, const struct flow_packet *packet, uint64_t name,
                  struct message *message)
{
    struct lead *lead = key_table_get(leads, &packet->seen->to, name, sizeof *lead);

    lead->message = message;
}

static uint64_t place_of(const struct flow_packet *piece, uint64_t offset)
{
    const uint64_t *f = piece->seen->packet.f;
    uint64_t stream = prng_mix(f[F_TOKEN], f[F_RKEY] << 32 | f[F_SRC_QP] << 16 | f[F_DEST_QP]);

    return prng_mix(stream + f[F_TYPE], f[F_ADDRESS] + offset);
}

static struct message *add_piece(struct finder *finder, const struct flow_packet *piece)
{
    const struct wire_packet *packet = &piece->seen->packet;
    uint64_t size = wire_data_size(packet);
    bool is_rdma = packet->type == WIRE_READ || packet->type == WIRE_WRITE;
    struct message *message =
        is_rdma ? follow(finder->unfinished, piece, place_of(piece, 0)) : NULL;

    if (!message || (packet->f[F_FLAGS] && packet->f[F_EXTENT] == size)) {
        message = g_new0(struct message, 1);
        message->number = g_hash_table_size(finder->messages) + 1;
        message->first = piece;
        message->pieces = g_ptr_array_new();
        message->bytes = g_byte_array_new();
        g_hash_table_insert(finder->messages, (void *)piece, message);
    }
    if (packet->body.size > 0)
        g_byte_array_append(message->bytes, packet->body.data, (guint)packet->body.size);
    message->size += size;
    if (packet->f[F_FLAGS])
        message->with_immediate = piece;
    else if (is_rdma && size >= SMALLEST_PIECE && message->size < LARGEST_MESSAGE)
        leave(finder->unfinished, piece, place_of(piece, size), message);
    return message;
}

GHashTable *messages_find(const struct flow *flow, const struct srdlab_address *sender)
{
    g_autoptr(GHashTable) refused = key_table_new(g_free);
    g_autoptr(GHashTable) unfinished = key_table_new(g_free);
    struct finder finder = {g_hash_table_new_full(NULL, NULL, NULL, free_message), refused,
                            unfinished};

    for (guint i = 0; i < flow->packets->len; i++) {
        const struct flow_packet *packet = flow->packets->pdata[i];
        bool is_first =
            packet->psn ? packet->psn->first == packet : packet->seen->packet.type == WIRE_UD;

        if (!is_first || !address_equal(&packet->seen->from, sender))
            continue;
        uint64_t content = wire_content(&packet->seen->packet);
        struct message *message = follow(refused, packet, content);

        if (!message)
            message = add_piece(&finder, packet);
        if (!packet->psn)
            continue;
        g_ptr_array_add(message->pieces, (void *)packet);
        if (packet->psn->verdict == STATUS_RNR)
            leave(refused, packet, content, message);
    }
    return finder.messages;
}
