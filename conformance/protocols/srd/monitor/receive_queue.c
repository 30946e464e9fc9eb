#include "receive_queue.h"

#include "common/text.h"
#include "resources.h"

struct receive_wr {
    uint64_t id;
    uint64_t length;
};

struct receive_queue receive_queue_new(void)
{
    return (struct receive_queue){.shortest = UINT64_MAX, .resumed_at = NEVER};
}

void receive_queue_clear(struct receive_queue *queue)
{
    g_queue_clear_full(&queue->wrs, g_free);
    g_clear_pointer(&queue->postponed, g_array_unref);
}

void receive_queue_post(struct host_state *host, struct qp *qp,
                        const struct srdlab_request *request)
{
    struct receive_queue *queue = &qp->receives;
    struct receive_wr wr = {request->id, request->length};

    g_queue_push_tail(&queue->wrs, g_memdup2(&wr, sizeof wr));
    queue->posted++;
    queue->shortest = MIN(queue->shortest, request->length);
    queue->last_posted_at = host->checker.now;
}

/* Pauses */

void receive_queue_pause(struct host_state *host, struct qp *qp, bool is_paused)
{
    struct receive_queue *queue = &qp->receives;
    g_autoptr(GArray) checks = is_paused ? NULL : g_steal_pointer(&queue->postponed);

    host->has_paused = true;
    queue->is_paused = is_paused;
    queue->resumed_at = host->checker.now;
    for (guint i = 0; checks && i < checks->len; i++) {
        const struct timed_event *check = AT(checks, struct timed_event, i);

        host_set_deadline(host, host->checker.now, check->run, check->subject, check->detail);
    }
}

bool receive_queue_postpones(struct host_state *host, struct qp *qp, struct timed_event check)
{
    struct receive_queue *queue = qp ? &qp->receives : NULL;

    if (!queue || queue->resumed_at == NEVER)
        return false;
    if (!queue->is_paused && host->checker.now >= queue->resumed_at + host->slack)
        return false;
    if (!queue->is_paused) {
        host_set_deadline(host, queue->resumed_at, check.run, check.subject, check.detail);
        return true;
    }
    if (!queue->postponed)
        queue->postponed = g_array_new(false, false, sizeof check);
    g_array_append_val(queue->postponed, check);
    return true;
}

/* What has to complete */

static void check_flushed(void *owner, void *subject, uint64_t unused)
{
    struct host_state *host = owner;
    struct qp *qp = subject;

    (void)unused;
    if (!receive_queue_postpones(host, qp, (struct timed_event){.run = check_flushed, qp}))
        CHECK(&host->checker, "SRD-WR-8", !qp->receives.wrs.head,
              "had not flushed receive WR %" PRIu64 " of QP %" PRIu64 " (%u in all)",
              ((const struct receive_wr *)qp->receives.wrs.head->data)->id, qp->number,
              qp->receives.wrs.length);
}

void receive_queue_flush(struct host_state *host, struct qp *qp)
{
    host_set_deadline(host, host->checker.now, check_flushed, qp, 0);
}

static void check_used_up(void *owner, void *subject, uint64_t unused)
{
    struct host_state *host = owner;
    struct qp *qp = subject;

    (void)unused;
    if (receive_queue_postpones(host, qp, (struct timed_event){.run = check_used_up, qp}))
        return;
    qp->receives.too_long_due++;
    CHECK(
        &host->checker, "SRD-RCV-9", qp->receives.too_long_completions >= qp->receives.too_long_due,
        "rejected a SEND as too_short, and no receive WR of QP %" PRIu64 " completed with too_long",
        qp->number);
}

void receive_queue_on_too_short(struct host_state *host, struct qp *qp, uint64_t arrived_at)
{
    host_set_deadline(host, arrived_at, check_used_up, qp, 0);
}

/* Completions that are due together may come in any order. */
static void check_order(void *owner, void *subject, uint64_t id)
{
    struct host_state *host = owner;
    const struct qp *qp = subject;
    const struct receive_wr *oldest = qp->receives.wrs.head ? qp->receives.wrs.head->data : NULL;

    if (!qp->receives.is_paused)
        CHECK(&host->checker, "SRD-RCV-10", !oldest || oldest->id > id,
              "used receive WR %" PRIu64 " before the older WR %" PRIu64, id, oldest->id);
}

/* Completions */

void receive_queue_on_message(struct host_state *host, struct qp *qp, uint64_t size)
{
    struct receive_queue *queue = &qp->receives;

    if (host_must_know(host, queue->last_message_at) && !qp->has_own_cq)
        queue->longest_message = 0;
    queue->longest_message = MAX(queue->longest_message, size);
    queue->last_message_at = host->checker.now;
}

/* Searches from both ends, since a flush may begin at either. */
static GList *find_wr(const struct receive_queue *queue, uint64_t id)
{
    for (GList *front = queue->wrs.head, *back = queue->wrs.tail; front;
         front = front->next, back = back->prev) {
        if (((const struct receive_wr *)front->data)->id == id)
            return front;
        if (((const struct receive_wr *)back->data)->id == id)
            return back;
    }
    return NULL;
}

static void check_use(struct host_state *host, struct qp *qp, const struct receive_wr *wr,
                      const struct srdlab_event *received)
{
    struct receive_queue *queue = &qp->receives;

    if (received->status == STATUS_TOO_LONG) {
        queue->too_long_completions++;
        CHECK(&host->checker, "SRD-RCV-9", queue->longest_message > wr->length,
              "failed receive WR %" PRIu64 " of %" PRIu64
              " bytes as too_long, and no longer message had come",
              wr->id, wr->length);
    }
    if (wr == queue->wrs.head->data)
        checker_count(&host->checker, "SRD-RCV-10", VISIBLE_PACKETS);
    else
        host_set_deadline(host, host->checker.now, check_order, qp, wr->id);
}

void receive_queue_on_completion(struct host_state *host, struct qp *qp,
                                 const struct srdlab_event *received)
{
    bool is_write = received->written != SRDLAB_NONE;

    if (is_write && qp->unsolicited) {
        CHECK(&host->checker, "SRD-RDMA-6", received->id == SRDLAB_NONE,
              "used receive WR %" PRIu64 " for an unsolicited WRITE", received->id);
        return;
    }
    if (!(host->capabilities & SRDLAB_CAN_RECEIVES))
        return;
    GList *link = find_wr(&qp->receives, received->id);

    if (!CHECK(&host->checker, is_write ? "SRD-RDMA-6" : "SRD-WR-1", link,
               "made a receive completion of %zu bytes on QP %" PRIu64
               " without a receive WR that was pending there",
               received->data.size, qp->number))
        return;
    const struct receive_wr *wr = link->data;

    CHECK(&host->checker, "SRD-RCV-9", received->data.size <= wr->length,
          "delivered %zu bytes into receive WR %" PRIu64 ", which has room for %" PRIu64,
          received->data.size, wr->id, wr->length);
    if (received->status != STATUS_FLUSHED)
        check_use(host, qp, wr, received);
    qp->receives.used++;
    g_free(link->data);
    g_queue_delete_link(&qp->receives.wrs, link);
}
