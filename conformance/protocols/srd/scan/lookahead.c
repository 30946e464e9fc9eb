#include "lookahead.h"

#include <string.h>

enum {
    MAX_FRAMES = 1 << 14,
    MAX_BYTES = 16 << 20,
};

struct whole_packet {
    uint64_t name; /* first, since it is the key */
    struct located_packet located;
    bool is_claimed;
};

struct waiting {
    struct placed_frame placed;
    GSList *packets; /* of struct whole_packet */
};

struct lookahead {
    const struct filter *filter;
    GQueue frames;      /* of struct waiting */
    GHashTable *wholes; /* the latest struct whole_packet of each name */
    size_t bytes;
};

struct lookahead *lookahead_new(const struct filter *filter)
{
    struct lookahead *lookahead = g_new0(struct lookahead, 1);

    lookahead->filter = filter;
    lookahead->wholes = g_hash_table_new(g_int64_hash, g_int64_equal);
    return lookahead;
}

void lookahead_free(struct lookahead *lookahead)
{
    while (lookahead_first(lookahead))
        lookahead_pop(lookahead);
    g_hash_table_unref(lookahead->wholes);
    g_free(lookahead);
}

static void note_whole_packets(struct lookahead *lookahead, struct waiting *waiting)
{
    struct datagram datagram;
    struct observation observation = {.frame = waiting->placed.number};

    if (!decapsulate(&waiting->placed.frame, &datagram))
        return;
    while (filter_next(lookahead->filter, &datagram, &observation)) {
        if (!filter_is_intact(&observation))
            continue;
        struct whole_packet *packet = g_new(struct whole_packet, 1);

        *packet = (struct whole_packet){.name = filter_name(&observation),
                                        .located = {observation, &waiting->placed, datagram.tap}};
        waiting->packets = g_slist_prepend(waiting->packets, packet);
        g_hash_table_add(lookahead->wholes, packet);
    }
}

void lookahead_push(struct lookahead *lookahead, const struct placed_frame *placed)
{
    struct srdlab_bytes bytes = placed->frame.bytes;
    struct waiting *waiting = g_malloc(sizeof *waiting + bytes.size);

    *waiting = (struct waiting){.placed = *placed};
    waiting->placed.frame.bytes.data = memcpy(waiting + 1, bytes.data, bytes.size);
    lookahead->bytes += bytes.size;
    note_whole_packets(lookahead, waiting);
    g_queue_push_tail(&lookahead->frames, waiting);
}

const struct placed_frame *lookahead_first(const struct lookahead *lookahead)
{
    const GList *head = lookahead->frames.head;

    return head ? &((const struct waiting *)head->data)->placed : NULL;
}

void lookahead_pop(struct lookahead *lookahead)
{
    struct waiting *waiting = g_queue_pop_head(&lookahead->frames);

    for (const GSList *link = waiting->packets; link; link = link->next) {
        if (g_hash_table_lookup(lookahead->wholes, link->data) == link->data)
            g_hash_table_remove(lookahead->wholes, link->data);
    }
    lookahead->bytes -= waiting->placed.frame.bytes.size;
    g_slist_free_full(waiting->packets, g_free);
    g_free(waiting);
}

bool lookahead_is_full(const struct lookahead *lookahead)
{
    return lookahead->frames.length >= MAX_FRAMES || lookahead->bytes >= MAX_BYTES;
}

void lookahead_claim_whole(struct lookahead *lookahead, struct located_packet *cut)
{
    struct srdlab_bytes start = cut->observation.bytes;
    uint64_t time = cut->observation.time;
    uint64_t name = filter_name(&cut->observation);
    struct whole_packet *whole = g_hash_table_lookup(lookahead->wholes, &name);

    if (!whole || whole->is_claimed)
        return;
    struct srdlab_bytes bytes = whole->located.observation.bytes;

    if (bytes.size <= start.size || memcmp(bytes.data, start.data, start.size) != 0)
        return;
    whole->is_claimed = true;
    *cut = whole->located;
    cut->observation.time = time;
}

bool lookahead_is_claimed(const struct lookahead *lookahead, const struct observation *observation)
{
    const GList *head = lookahead->frames.head;
    const GSList *link = head ? ((const struct waiting *)head->data)->packets : NULL;

    for (; link; link = link->next) {
        const struct whole_packet *packet = link->data;

        if (packet->located.observation.bytes.data == observation->bytes.data)
            return packet->is_claimed;
    }
    return false;
}
