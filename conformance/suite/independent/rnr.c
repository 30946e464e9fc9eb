#include "rnr.h"

/* Two retries for each acceptance let a queue drain ever faster once the receiver is ready. */
enum {
    RETRIES_PER_ACCEPTANCE = 2
};

/* SRD-RNR-3, SRD-RNR-5: one for each destination QP. It outlasts its WRs, to keep the back-off. */
struct rnr_queue {
    struct device *device;
    uint64_t dest_qp;
    GQueue works;
    uint64_t released;       /* retries that still wait for a PSN */
    uint64_t refusing_since; /* the first `rnr` after the last acceptance, or NEVER */
    struct alarm retry;
};

static void free_rnr_queue(void *data)
{
    struct rnr_queue *queue = data;

    alarm_cancel(&queue->retry);
    g_free(queue);
}

GHashTable *rnr_table_new(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_rnr_queue);
}

/* Waiting for as long as the refusal has lasted doubles the wait each time. */
static uint64_t next_retry_time(const struct rnr_queue *queue)
{
    const struct srdlab_timers *timers = &queue->device->timers;
    uint64_t now = queue->device->clock.now;
    uint64_t lasted = queue->refusing_since == NEVER ? 0 : now - queue->refusing_since;

    if (queue->device->choices->rnr_backs_off_at_once)
        return now + timers->rnr_max;
    return now + CLAMP(lasted, timers->rnr_min, timers->rnr_max);
}

/* Makes the oldest WR ready, if it has waited that long. */
static bool release_oldest(struct rnr_queue *queue, uint64_t least_wait)
{
    struct work *work = g_queue_peek_head(&queue->works);

    if (!work || queue->released >= queue->device->choices->rnr_batch)
        return false;
    if (queue->device->clock.now < work->rnr_at + least_wait)
        return false;
    work_stop_waiting(work);
    work->released_by = queue;
    queue->released++;
    peer_make_ready(work, false); /* SRD-RNR-5: it queues behind the other WRs */
    return true;
}

/* SRD-RNR-2, SRD-RNR-4 */
static void retry_batch(void *owner)
{
    struct rnr_queue *queue = owner;
    uint64_t rnr_min = queue->device->timers.rnr_min;
    const struct work *oldest = g_queue_peek_head(&queue->works);

    if (!oldest)
        return;
    if (queue->device->clock.now < oldest->rnr_at + rnr_min) {
        alarm_set(&queue->retry, oldest->rnr_at + rnr_min);
        return;
    }
    while (release_oldest(queue, rnr_min))
        ;
    if (!g_queue_is_empty(&queue->works))
        alarm_set(&queue->retry, next_retry_time(queue));
}

static struct rnr_queue *obtain_rnr_queue(struct peer *peer, uint64_t dest_qp)
{
    struct rnr_queue *queue = g_hash_table_lookup(peer->rnr_queues, &dest_qp);

    if (queue)
        return queue;
    queue = g_new0(struct rnr_queue, 1);
    queue->device = peer->device;
    queue->dest_qp = dest_qp;
    queue->refusing_since = NEVER;
    alarm_init(&queue->retry, &peer->device->clock, retry_batch, queue);
    g_hash_table_insert(peer->rnr_queues, &queue->dest_qp, queue);
    return queue;
}

void rnr_rejected(struct work *work)
{
    uint64_t allowed = work->qp->rnr_retry;

    if (allowed != RNR_RETRY_FOREVER && work->rnr_retries >= allowed) { /* SRD-RNR-1 */
        work_complete(work, STATUS_RNR);
        return;
    }

    struct rnr_queue *queue = obtain_rnr_queue(work->ah->peer, work->dest_qp);

    work->rnr_retries++;
    work->rnr_at = queue->device->clock.now;
    queue->refusing_since = MIN(queue->refusing_since, work->rnr_at);
    work_wait_in(work, &queue->works, false);
    alarm_set_by(&queue->retry, next_retry_time(queue));
}

void rnr_accepted(struct peer *peer, uint64_t dest_qp)
{
    struct rnr_queue *queue = g_hash_table_lookup(peer->rnr_queues, &dest_qp);

    if (!queue)
        return;

    /* SRD-RNR-2: the news has to be later than the `rnr`, if only by a nanosecond. */
    uint64_t least_wait = peer->device->choices->rnr_wakes_early ? 1 : peer->device->timers.rnr_min;

    queue->refusing_since = NEVER;
    for (int i = 0; i < RETRIES_PER_ACCEPTANCE; i++)
        release_oldest(queue, least_wait);
    if (!g_queue_is_empty(&queue->works))
        alarm_set_by(&queue->retry, next_retry_time(queue));
}

void rnr_end_release(struct work *work)
{
    if (work->released_by)
        work->released_by->released--;
    work->released_by = NULL;
}

void rnr_fail_waiting(struct peer *peer)
{
    g_autoptr(GList) queues = g_hash_table_get_values(peer->rnr_queues);

    for (GList *link = queues; link; link = link->next) {
        struct rnr_queue *queue = link->data;

        while (!g_queue_is_empty(&queue->works)) {
            struct work *waiting = g_queue_peek_head(&queue->works);

            work_complete(waiting, peer_silence_status(waiting));
        }
    }
}
