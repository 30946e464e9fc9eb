#include "work.h"

#include "completion.h"
#include "digest.h"

#include <string.h>

enum {
    MAX_RETRIES_IN_A_PERIOD = 64,
    ENDINGS_KEPT = 4096,
};

/* Pending SENDs or UD WRs with one content, or how the last of them ended. */
struct content {
    struct key key; /* the peer and a digest */
    GQueue wrs;
    uint64_t last_status;
};

struct destination {
    struct key key; /* the peer and its QP */
    bool refusing;
    uint64_t refusing_since;
    uint64_t accepted_at;
    struct meter retries;
};

struct work {
    GHashTable *wrs;
    GHashTable *contents;
    GHashTable *destinations;
    size_t endings;
};

static void free_wr(void *pointer)
{
    struct wr *wr = pointer;

    g_free(wr->bytes);
    g_array_unref(wr->spans);
    g_ptr_array_unref(wr->flights);
    g_free(wr);
}

static void free_content(void *pointer)
{
    struct content *content = pointer;

    g_queue_clear(&content->wrs);
    g_free(content);
}

struct work *work_new(void)
{
    struct work *work = g_new0(struct work, 1);

    work->wrs = key_table_new(free_wr);
    work->contents = key_table_new(free_content);
    work->destinations = key_table_new(g_free);
    return work;
}

void work_free(struct work *work)
{
    g_hash_table_unref(work->wrs);
    g_hash_table_unref(work->contents);
    g_hash_table_unref(work->destinations);
    g_free(work);
}

struct wr *work_find(const struct view *view, uint64_t id)
{
    return key_table_find(view->work->wrs, NULL, id);
}

static bool is_rdma(const struct wr *wr)
{
    return wr->type == WIRE_WRITE || wr->type == WIRE_READ;
}

static uint64_t immediate_of(const struct wire_packet *packet)
{
    return packet->f[F_FLAGS] & WIRE_IMMEDIATE ? packet->f[F_IMMEDIATE] : SRDLAB_NONE;
}

/* Posting */

static void index_message(struct view *view, struct wr *wr, const struct srdlab_request *request)
{
    const uint64_t numbers[] = {wr->type, wr->qp->number, request->dest_qp, request->qkey,
                                request->immediate};

    wr->digest = DIGEST(numbers, request->data);
    struct content *content =
        key_table_get(view->work->contents, &wr->ah->address, wr->digest, sizeof *content);
    struct wr *previous = g_queue_peek_tail(&content->wrs);

    if (previous) {
        previous->has_twin = true;
        wr->has_twin = true;
    }
    g_queue_push_tail(&content->wrs, wr);
}

static void add_wr(struct view *view, const struct srdlab_request *request, enum wire_type type)
{
    struct wr *wr = key_table_get(view->work->wrs, NULL, request->id, sizeof *wr);

    wr->qp = resources_qp(view, request->qp);
    wr->ah = resources_ah(view, request->peer);
    wr->peer = sender_peer(view, &wr->ah->address);
    wr->type = type == WIRE_SEND && wr->qp->unreliable ? WIRE_UD : type;
    wr->length = type == WIRE_READ ? request->length : request->data.size;
    wr->request = *request;
    wr->request.data = (struct srdlab_bytes){0};
    wr->posted_at = view->now;
    wr->completed_at = NEVER;
    wr->rnr_at = NEVER;
    wr->cancelled_at = NEVER;
    wr->spans = g_array_new(false, false, 2 * sizeof(uint64_t));
    wr->flights = g_ptr_array_new();
    if (!wr->qp->unreliable) {
        wr->unsent_link.data = wr;
        g_queue_push_tail_link(&wr->peer->unsent, &wr->unsent_link);
    }
    if (!is_rdma(wr)) {
        index_message(view, wr, request);
        return;
    }
    wr->bytes =
        type == WIRE_READ ? g_malloc0(wr->length) : g_memdup2(request->data.data, wr->length);
    wr->rdma_link.data = wr;
    g_queue_push_tail_link(&wr->peer->rdma, &wr->rdma_link);
}

static void leave_unsent(struct wr *wr)
{
    if (wr->unsent_link.data)
        g_queue_unlink(&wr->peer->unsent, &wr->unsent_link);
    wr->unsent_link.data = NULL;
}

static int by_id(const void *first, const void *second)
{
    const struct wr *a = first;
    const struct wr *b = second;

    return (a->key.number > b->key.number) - (a->key.number < b->key.number);
}

static void cancel(struct view *view, const struct qp *qp, const struct ah *ah)
{
    g_autoptr(GList) wrs = g_list_sort(g_hash_table_get_values(view->work->wrs), by_id);

    for (GList *link = wrs; link; link = link->next) {
        struct wr *wr = link->data;

        if ((wr->qp != qp && wr->ah != ah) || wr->completed_at != NEVER)
            continue;
        wr->cancelled_at = MIN(wr->cancelled_at, view->now);
        leave_unsent(wr);
        wr_give_up(view, wr);
        wr_expect_completion(view, wr, "SRD-WR-8");
    }
}

void work_on_call(struct view *view, const struct srdlab_request *request)
{
    if (!(view->sight & SIGHT_CALLS))
        return;
    switch (request->op) {
    case SRDLAB_SEND:
        add_wr(view, request, WIRE_SEND);
        break;
    case SRDLAB_WRITE:
        add_wr(view, request, WIRE_WRITE);
        break;
    case SRDLAB_READ:
        add_wr(view, request, WIRE_READ);
        break;
    case SRDLAB_DESTROY_QP:
    case SRDLAB_FAIL_QP:
        cancel(view, resources_qp(view, request->qp), NULL);
        break;
    case SRDLAB_DISCONNECT:
        cancel(view, NULL, resources_ah(view, request->peer));
        break;
    default:
        break;
    }
}

/* Finding a packet's WR */

static struct wr *find_message(struct view *view, const struct seen *seen)
{
    const uint64_t *f = seen->packet.f;
    const uint64_t numbers[] = {seen->packet.type, f[F_SRC_QP], f[F_DEST_QP], f[F_QKEY],
                                immediate_of(&seen->packet)};
    const struct content *content =
        key_table_find(view->work->contents, &seen->peer, DIGEST(numbers, seen->packet.body));

    if (content && content->wrs.head)
        return content->wrs.head->data;
    if (content && content->last_status == STATUS_RESET)
        JUDGE(view, "SRD-CTX-6", false, "sent a message again that had failed with a reset");
    else if (content)
        JUDGE(view, content->last_status == STATUS_FLUSHED ? "SRD-WR-8" : "SRD-WR-7", false,
              "sent a message whose WR had completed (%s)",
              wire_status_name(content->last_status).text);
    else
        JUDGE(view, "SRD-WR-7", false, "sent %s that matches no pending WR", TYPE(seen));
    return NULL;
}

static bool is_piece_of(const struct wr *wr, const struct wire_packet *packet, uint64_t size)
{
    const uint64_t *f = packet->f;
    const struct srdlab_request *request = &wr->request;
    uint64_t offset = f[F_ADDRESS] - request->remote_address;

    if (wr->type != packet->type || f[F_RKEY] != request->rkey || offset > wr->length ||
        size > wr->length - offset || f[F_SRC_QP] != wr->qp->number ||
        f[F_DEST_QP] != request->dest_qp || f[F_QKEY] != request->qkey)
        return false;
    if (f[F_FLAGS] && (f[F_IMMEDIATE] != request->immediate || f[F_EXTENT] != wr->length ||
                       !!(f[F_FLAGS] & WIRE_UNSOLICITED) != wr->qp->unsolicited))
        return false;
    if (size == 0)
        return f[F_FLAGS] || (wr->length == 0 && request->immediate == SRDLAB_NONE);
    return wr->type == WIRE_READ || memcmp(wr->bytes + offset, packet->body.data, size) == 0;
}

static struct wr *find_rdma(struct view *view, const struct flight *flight, const struct seen *data)
{
    struct wr *found = NULL;
    struct wr *completed = NULL;

    for (GList *link = flight->context->peer->rdma.head; link; link = link->next) {
        struct wr *wr = link->data;

        if (!is_piece_of(wr, &data->packet, flight->size))
            continue;
        if (wr->completed_at != NEVER) {
            completed = wr;
            continue;
        }
        if (found) {
            found->has_twin = true;
            wr->has_twin = true;
        }
        found = wr;
    }
    if (!found && !completed)
        JUDGE(view, "SRD-WR-7", false, "sent a %s that is part of no pending WR", TYPE(data));
    return found ? found : completed;
}

/* Sending */

static struct destination *destination_of(struct view *view, const struct srdlab_address *address,
                                          uint64_t qp)
{
    return key_table_get(view->work->destinations, address, qp, sizeof(struct destination));
}

void work_on_readiness(struct view *view, const struct flight *flight, bool ready)
{
    struct destination *destination =
        destination_of(view, &flight->context->key.address, flight->dest_qp);

    if (ready)
        destination->accepted_at = view->now;
    else if (!destination->refusing)
        destination->refusing_since = view->now;
    destination->refusing = !ready;
}

static void judge_retry(struct view *view, struct wr *wr)
{
    struct destination *destination = destination_of(view, &wr->ah->address, wr->request.dest_qp);
    const struct srdlab_timers *timers = &view->timers;

    JUDGE(view, "SRD-RNR-1", wr_may_retry(wr),
          "retried WR %" PRIu64 " after %" PRIu64 " RNRs, with a retry count of %" PRIu64,
          wr->key.number, wr->rnr_count, wr->qp->rnr_retry);
    JUDGE(view, "SRD-RNR-2",
          view->now >= wr->rnr_at + timers->rnr_min || destination->accepted_at >= wr->rnr_at,
          "retried WR %" PRIu64 " only %s after its RNR", wr->key.number,
          TIME(view->now - wr->rnr_at));
    if (destination->refusing &&
        view_must_know(view, destination->refusing_since + 4 * timers->rnr_max))
        JUDGE(view, "SRD-RNR-3",
              meter_add(&destination->retries, view->now, timers->rnr_max) <=
                  MAX_RETRIES_IN_A_PERIOD,
              "sent %" PRIu64 " retries since %s to a QP that has refused everything since %s",
              destination->retries.count, TIME(destination->retries.start),
              TIME(destination->refusing_since));
    wr->rnr_at = NEVER;
}

static void move_to_context(struct view *view, struct wr *wr, const struct outbound *context)
{
    if (wr->context)
        JUDGE(view, is_rdma(wr) ? "SRD-RDMA-1" : "SRD-WR-7", !wr->unresolved.head,
              "sent WR %" PRIu64 " in a second context while a PSN of it was unresolved",
              wr->key.number);
    wr->has_moved = wr->context != NULL;
    wr->context = context;
    wr->accepted_bytes = 0;
    wr->marked_end = false;
    g_array_set_size(wr->spans, 0);
}

static void judge_piece(struct view *view, struct wr *wr, const struct flight *flight)
{
    bool is_end = flight->needs_receive_wr || wr->length == 0;
    bool is_retry = is_end && wr->rnr_at != NEVER;

    if (!JUDGE(view, "SRD-CTX-6", !wr->was_reset || flight->context == wr->context,
               "sent WR %" PRIu64 " again after a reset", wr->key.number))
        return;
    JUDGE(view, "SRD-WR-7", !wr->accepted_end, "sent WR %" PRIu64 " again after it was accepted",
          wr->key.number);
    if (wr->context != flight->context)
        move_to_context(view, wr, flight->context);
    bool is_fresh = wr_claim_span(wr, flight->offset, flight->size) && !(is_end && wr->marked_end);

    JUDGE(view, "SRD-WR-7", is_fresh || is_retry, "sent part of WR %" PRIu64 " under a second PSN",
          wr->key.number);
    if (is_end && wr->type == WIRE_WRITE)
        JUDGE(view, wr->has_moved ? "SRD-RDMA-1" : "SRD-RDMA-5",
              wr->accepted_bytes + flight->size == wr->length,
              "sent the packet with IMMEDIATE when only %" PRIu64 " of the other %" PRIu64
              " bytes were accepted",
              wr->accepted_bytes, wr->length - flight->size);
    wr->marked_end |= is_end;
    if (is_retry)
        judge_retry(view, wr);
}

void work_on_new_flight(struct view *view, struct flight *flight, const struct seen *data)
{
    if (!(view->sight & SIGHT_CALLS)) {
        view_cannot_check(view, "SRD-WR-7");
        return;
    }
    struct wr *wr =
        flight->type == WIRE_SEND ? find_message(view, data) : find_rdma(view, flight, data);

    if (!wr)
        return;
    if (is_rdma(wr))
        flight->offset = data->packet.f[F_ADDRESS] - wr->request.remote_address;
    if (wr->has_twin)
        view_cannot_check(view, "SRD-WR-7");
    else
        judge_piece(view, wr, flight);
    flight->wr = wr;
    leave_unsent(wr);
    g_ptr_array_add(wr->flights, flight);
    g_queue_push_tail_link(&wr->unresolved, &flight->wr_link);
    if (wr->cancelled_at != NEVER || wr->completed_at != NEVER)
        wr_give_up(view, wr);
}

void work_sent_datagram(struct view *view, const struct seen *datagram)
{
    struct wr *wr = view->sight & SIGHT_CALLS ? find_message(view, datagram) : NULL;

    if (wr && !wr->has_twin)
        JUDGE(view, "SRD-UD-1", ++wr->transmissions == 1, "sent UD WR %" PRIu64 " twice",
              wr->key.number);
}

/* Completing */

static gboolean has_ended(void *key, void *value, void *unused)
{
    (void)value;
    (void)unused;
    return !((const struct content *)key)->wrs.head;
}

static void forget_message(struct work *work, const struct wr *wr)
{
    struct content *content = key_table_find(work->contents, &wr->ah->address, wr->digest);

    g_queue_remove(&content->wrs, wr);
    content->last_status = wr->status;
    if (++work->endings % ENDINGS_KEPT == 0)
        g_hash_table_foreach_remove(work->contents, has_ended, NULL);
}

static void forget(void *owner, void *subject, uint64_t unused)
{
    struct view *view = owner;
    struct wr *wr = subject;

    (void)unused;
    /* Only now, since the packet may follow the completion in one reply. */
    if (wr->type == WIRE_UD && wr->status == STATUS_SUCCESS && !wr->has_twin)
        JUDGE(view, "SRD-UD-1", wr->transmissions > 0,
              "had not sent UD WR %" PRIu64 ", which it completed with success", wr->key.number);
    while (wr->unresolved.head)
        g_queue_pop_head_link(&wr->unresolved);
    for (guint i = 0; i < wr->flights->len; i++)
        ((struct flight *)wr->flights->pdata[i])->wr = NULL;
    if (is_rdma(wr))
        g_queue_unlink(&wr->peer->rdma, &wr->rdma_link);
    else
        forget_message(view->work, wr);
    g_hash_table_remove(view->work->wrs, wr);
}

void work_on_completed(struct view *view, const struct srdlab_event *completed)
{
    struct wr *wr = work_find(view, completed->id);

    if (!JUDGE(view, "SRD-WR-1", wr && wr->completed_at == NEVER,
               "completed WR %" PRIu64 ", which was not pending", completed->id))
        return;
    JUDGE(view, "SRD-WR-1", completed->qp == wr->request.qp,
          "completed WR %" PRIu64 " on another QP than it was posted to", completed->id);
    completion_judge(view, wr, completed);
    wr->completed_at = view->now;
    wr->status = completed->status;
    leave_unsent(wr);
    wr_give_up(view, wr);
    view_due(view, view->now, forget, wr, 0);
}
