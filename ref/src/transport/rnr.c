#include "transport/rnr.h"

#include "support/assert.h"
#include "support/number.h"
#include "transport/abort.h"
#include "transport/submit.h"

enum {
    MAX_RETRIES_AT_ONCE = 16, /* SRD-RNR-3 */
    RETRIES_PER_ACCEPTANCE = 2,
    /* SRD-RNR-3 allows twice this in any rnr_max, which can span two of the timer's periods. */
    MAX_SENT_IN_A_PERIOD = 32,
    PERIODS_BEFORE_THE_LIMIT = 3,
};

struct rnr_queue {
    struct srd_entry entry;     /* In device->rnr_queues. */
    struct srd_address address; /* The peer's. The queue may outlive the peer. */
    struct srd_timer timer;     /* For the next retries. It is always set. */
    struct srd_list wrs;        /* In the order of their rejection. */
    srd_time interval;          /* The timer's period, which doubles from rnr_min to rnr_max. */
    size_t rejections;          /* How many WRs have joined since the timer last fired. */
    size_t sent;                /* How many retries have left since then. */
    srd_time refusing_since;    /* The first RNR after the latest acceptance, or SRD_NEVER. */
};

const struct srd_address *srd_rnr_queue_address(struct srd_entry *entry)
{
    return &SRD_CONTAINER(entry, struct rnr_queue, entry)->address;
}

static struct rnr_queue *find(const struct srd_wr *wr)
{
    const struct srd_peer *peer = wr->peer;

    return SRD_TABLE_FIND(&peer->device->rnr_queues, &peer->address, wr->dest_qp, struct rnr_queue,
                          entry);
}

static void destroy(struct srd_device *device, struct rnr_queue *queue)
{
    SRD_ASSERT(srd_list_empty(&queue->wrs));
    srd_timer_cancel(&device->wheel, &queue->timer);
    srd_table_remove(&device->rnr_queues, &queue->entry);
    srd_pool_free(&device->pool, queue);
}

static void set_interval(struct srd_device *device, struct rnr_queue *queue, srd_time interval)
{
    SRD_ASSERT(interval >= device->config.rnr_min && interval <= device->config.rnr_max);
    queue->interval = interval;
    srd_timer_set(&device->wheel, &queue->timer, device->now + interval);
}

/* Retries up to `count` WRs that have waited at least so long. */
static void retry(struct srd_device *device, struct rnr_queue *queue, size_t count, srd_time waited)
{
    for (; count > 0; count--) {
        struct srd_wr *wr = SRD_LIST_FIRST(&queue->wrs, struct srd_wr, link);

        if (!wr || device->now - wr->rnr_at < waited)
            return;
        srd_resubmit_wr(wr);
    }
}

static bool has_backlog(const struct srd_device *device, const struct rnr_queue *queue)
{
    const struct srd_peer *peer = srd_peer_find(device, &queue->address, false);

    return peer && !srd_list_empty(&peer->flows);
}

static void on_timer(void *owner, struct srd_timer *timer)
{
    struct srd_device *device = owner;
    struct rnr_queue *queue = SRD_CONTAINER(timer, struct rnr_queue, timer);
    const struct srd_config *config = &device->config;

    /* An empty queue lingers, so that retries which are rejected again keep their backoff, and
     * those that have yet to leave keep their limit. */
    if (srd_list_empty(&queue->wrs) && queue->interval == config->rnr_max &&
        !has_backlog(device, queue)) {
        destroy(device, queue);
        return;
    }
    /* The allowance is in proportion to the time waited, since even a new queue may lead to a QP
     * that has been refusing for long (SRD-RNR-3). */
    uint64_t allowed = MAX_RETRIES_AT_ONCE * queue->interval / config->rnr_max;

    /* No more go out than came back, or retries would pile up behind a full window. At least one
     * does (SRD-RNR-4), and none too early (SRD-RNR-2). */
    retry(device, queue, srd_max(1, srd_min(queue->rejections, allowed)), config->rnr_min);
    queue->rejections = 0;
    queue->sent = 0;
    set_interval(device, queue, srd_min(2 * queue->interval, config->rnr_max));
}

static struct rnr_queue *create(struct srd_device *device, const struct srd_wr *wr)
{
    struct rnr_queue *queue = srd_pool_calloc(&device->pool, sizeof *queue);

    if (!queue)
        return NULL;
    srd_list_init(&queue->wrs);
    srd_timer_init(&queue->timer, on_timer);
    queue->address = wr->peer->address;
    queue->refusing_since = SRD_NEVER;
    srd_table_add(&device->rnr_queues, &queue->entry, wr->dest_qp);
    set_interval(device, queue, device->config.rnr_min);
    return queue;
}

void srd_rnr_on_rejected(struct srd_wr *wr)
{
    SRD_ASSERT(srd_list_empty(&wr->sent_packets));
    struct srd_device *device = wr->peer->device;
    struct rnr_queue *queue = find(wr);

    if (wr->rnr_retries_left == 0) {
        srd_abort_wr(wr, SRD_RNR); /* SRD-RNR-1 */
        return;
    }
    if (!queue)
        queue = create(device, wr);
    if (!queue) {
        srd_abort_wr(wr, SRD_INTERNAL);
        return;
    }
    if (wr->rnr_retries_left != SRD_RNR_FOREVER)
        wr->rnr_retries_left--;
    wr->needs_retry = true;
    wr->rnr_at = device->now;
    queue->refusing_since = srd_min(queue->refusing_since, device->now);
    queue->rejections++;
    srd_list_append(&queue->wrs, &wr->link);
}

bool srd_rnr_hold_back(struct srd_wr *wr)
{
    const struct srd_device *device = wr->peer->device;
    struct rnr_queue *queue = find(wr);

    if (!queue || queue->sent < MAX_SENT_IN_A_PERIOD || queue->refusing_since == SRD_NEVER ||
        device->now - queue->refusing_since < PERIODS_BEFORE_THE_LIMIT * device->config.rnr_max)
        return false;
    srd_list_append(queue->wrs.next, &wr->link); /* It goes first. */
    return true;
}

void srd_rnr_on_retried(struct srd_wr *wr)
{
    struct rnr_queue *queue = find(wr);

    wr->needs_retry = false;
    if (queue)
        queue->sent++;
}

void srd_rnr_on_accepted(const struct srd_wr *wr)
{
    struct srd_device *device = wr->peer->device;
    struct rnr_queue *queue = device->rnr_queues.count > 0 ? find(wr) : NULL;

    if (!queue)
        return;
    queue->refusing_since = SRD_NEVER;
    retry(device, queue, RETRIES_PER_ACCEPTANCE, 0);
    if (srd_list_empty(&queue->wrs))
        destroy(device, queue);
    else
        set_interval(device, queue, device->config.rnr_min);
}
