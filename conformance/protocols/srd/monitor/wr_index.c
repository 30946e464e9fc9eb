#include "wr_index.h"

#include "packet_name.h"
#include "protocols/monitor/digest.h"

#include <string.h>

enum {
    COMPLETED_CONTENTS_KEPT = 4096,
};

/* Pending SENDs or UD WRs with one content, or how the last of them ended. */
struct content {
    struct key key; /* the peer and a digest */
    GQueue wrs;
    uint64_t last_status;
};

struct wr_index {
    GHashTable *contents;
    GHashTable *destinations;
    size_t completions;
};

static void free_content(void *pointer)
{
    struct content *content = pointer;

    g_queue_clear(&content->wrs);
    g_free(content);
}

struct wr_index *wr_index_new(void)
{
    struct wr_index *index = g_new0(struct wr_index, 1);

    index->contents = key_table_new(free_content);
    index->destinations = key_table_new(g_free);
    return index;
}

void wr_index_free(struct wr_index *index)
{
    g_hash_table_unref(index->contents);
    g_hash_table_unref(index->destinations);
    g_free(index);
}

struct destination *wr_index_destination(struct host_state *host,
                                         const struct srdlab_address *address, uint64_t qp)
{
    return key_table_get(host->wr_index->destinations, address, qp, sizeof(struct destination));
}

void wr_index_add_message(struct host_state *host, struct wr *wr,
                          const struct srdlab_request *request)
{
    const uint64_t numbers[] = {wr->type, wr->qp->number, request->dest_qp, request->qkey,
                                request->immediate};

    wr->digest = DIGEST(numbers, request->data);
    struct content *content =
        key_table_get(host->wr_index->contents, &wr->ah->address, wr->digest, sizeof *content);
    struct wr *previous = g_queue_peek_tail(&content->wrs);

    if (previous) {
        previous->is_ambiguous = true;
        wr->is_ambiguous = true;
    }
    g_queue_push_tail(&content->wrs, wr);
}

static gboolean has_ended(void *key, void *value, void *unused)
{
    (void)value;
    (void)unused;
    return !((const struct content *)key)->wrs.head;
}

void wr_index_remove_message(struct wr_index *index, const struct wr *wr)
{
    struct content *content = key_table_find(index->contents, &wr->ah->address, wr->digest);

    g_queue_remove(&content->wrs, wr);
    content->last_status = wr->status;
    if (++index->completions % COMPLETED_CONTENTS_KEPT == 0)
        g_hash_table_foreach_remove(index->contents, has_ended, NULL);
}

static uint64_t immediate_of(const struct wire_packet *packet)
{
    return packet->f[F_FLAGS] & WIRE_IMMEDIATE ? packet->f[F_IMMEDIATE] : SRDLAB_NONE;
}

struct wr *wr_index_find_message(struct host_state *host, const struct host_packet *decoded)
{
    const uint64_t *f = decoded->packet.f;
    const uint64_t numbers[] = {decoded->packet.type, f[F_SRC_QP], f[F_DEST_QP], f[F_QKEY],
                                immediate_of(&decoded->packet)};
    const struct content *content = key_table_find(host->wr_index->contents, &decoded->peer,
                                                   DIGEST(numbers, decoded->packet.body));

    if (content && content->wrs.head)
        return content->wrs.head->data;
    if (content && content->last_status == STATUS_RESET)
        CHECK(&host->checker, "SRD-CTX-6", false,
              "sent %s, whose message had already failed with a reset", SENT(host, decoded));
    else if (content)
        CHECK(&host->checker, content->last_status == STATUS_FLUSHED ? "SRD-WR-8" : "SRD-WR-7",
              false, "sent %s, whose WR had completed (%s)", SENT(host, decoded),
              wire_status_name(content->last_status).text);
    else
        CHECK(&host->checker, "SRD-WR-7", false, "sent %s, which matches no pending WR",
              SENT(host, decoded));
    return NULL;
}

static bool is_segment_of(const struct wr *wr, const struct wire_packet *packet, uint64_t size)
{
    const uint64_t *f = packet->f;
    const struct srdlab_request *request = &wr->request;
    uint64_t offset = f[F_ADDRESS] - request->remote_address;

    if (wr->type != wire_plain_type(packet->type) || f[F_RKEY] != request->rkey ||
        offset > wr->length || size > wr->length - offset || f[F_SRC_QP] != wr->qp->number ||
        f[F_DEST_QP] != request->dest_qp || f[F_QKEY] != request->qkey)
        return false;
    if (f[F_FLAGS] && (f[F_IMMEDIATE] != request->immediate || f[F_EXTENT] != wr->length ||
                       !!(f[F_FLAGS] & WIRE_UNSOLICITED) != wr->qp->unsolicited))
        return false;
    if (size == 0)
        return f[F_FLAGS] || (wr->length == 0 && request->immediate == SRDLAB_NONE);
    return wr->type == WIRE_READ || memcmp(wr->bytes + offset, packet->body.data, size) == 0;
}

static struct wr *search_rdma(const struct peer *peer, const struct sent_packet *sent,
                              const struct host_packet *data)
{
    struct wr *found = NULL;
    struct wr *completed = NULL;

    for (GList *link = peer->rdma.head; link; link = link->next) {
        struct wr *wr = link->data;

        if (!is_segment_of(wr, &data->packet, sent->size))
            continue;
        if (wr->completed_at != NEVER) {
            completed = wr;
            continue;
        }
        if (found) {
            found->is_ambiguous = true;
            wr->is_ambiguous = true;
        }
        found = wr;
    }
    return found ? found : completed;
}

struct wr *wr_index_find_rdma(struct host_state *host, const struct sent_packet *sent,
                              const struct host_packet *data)
{
    const struct peer *peer = sent->context->peer;
    struct wr *wr = search_rdma(peer, sent, data);

    if (wr)
        return wr;
    wr = search_rdma(peer->twin, sent, data);
    if (!wr) {
        CHECK(&host->checker, "SRD-WR-7", false, "sent %s, which is part of no pending WR",
              SENT(host, data));
        return NULL;
    }
    CHECK(&host->checker, wr->ah->is_stateless ? "SRD-EXT-10" : "SRD-STL-10", false,
          "sent WR %" PRIu64 " in a context that it opened for the other kind of AH",
          wr->key.number);
    wr->is_ambiguous = true;
    return wr;
}
