#include "rnr.h"

#include "number.h"
#include "peer.h"

enum {
    MAX_RETRIES_AT_ONCE = 16, /* SRD-RNR-3 */
    RETRIES_FOR_AN_ACCEPTANCE = 2,
};

struct gate {
    struct srd_entry entry;
    struct srd_timer timer;
    struct srd_list wrs; /* by time of rejection */
    srd_time interval;
    size_t rejections; /* since the timer last fired */
};

static struct gate *find(const struct srd_wr *wr)
{
    const struct srd_peer *peer = wr->peer;

    return SRD_TABLE_FIND(&peer->device->gates, &peer->entry.address, wr->dest_qp, struct gate,
                          entry);
}

static void close_gate(struct srd_device *device, struct gate *gate)
{
    srd_timer_cancel(&device->wheel, &gate->timer);
    srd_table_remove(&device->gates, &gate->entry);
    srd_heap_put(&device->heap, gate);
}

static void wait_for(struct srd_device *device, struct gate *gate, srd_time interval)
{
    gate->interval = interval;
    srd_timer_set(&device->wheel, &gate->timer, device->now + interval);
}

/* Retries up to `count` WRs that have waited at least so long. */
static void retry(struct srd_device *device, struct gate *gate, size_t count, srd_time waited)
{
    for (; count > 0; count--) {
        struct srd_wr *wr = SRD_LIST_FIRST(&gate->wrs, struct srd_wr, link);

        if (!wr || device->now - wr->rnr_at < waited)
            return;
        srd_lane_resume(wr);
    }
}

static void on_timer(struct srd_device *device, struct srd_timer *timer)
{
    struct gate *gate = SRD_CONTAINER(timer, struct gate, timer);
    const struct srd_config *config = &device->config;

    /* An empty gate lingers, so that retries which are on their way find its back-off again. */
    if (srd_list_empty(&gate->wrs) && gate->interval == config->rnr_max) {
        close_gate(device, gate);
        return;
    }
    /* By the time waited, since a new gate may lead to a QP that has long refused (SRD-RNR-3). */
    uint64_t allowed = MAX_RETRIES_AT_ONCE * gate->interval / config->rnr_max;

    /* No more go out than came back, or retries would pile up behind a full window. At least one
     * does (SRD-RNR-4), and none too early (SRD-RNR-2). */
    retry(device, gate, srd_max(1, srd_min(gate->rejections, allowed)), config->rnr_min);
    gate->rejections = 0;
    wait_for(device, gate, srd_min(2 * gate->interval, config->rnr_max));
}

static struct gate *create(struct srd_device *device, const struct srd_wr *wr)
{
    struct gate *gate = srd_heap_get(&device->heap, sizeof *gate);

    if (!gate)
        return NULL;
    srd_list_init(&gate->wrs);
    srd_timer_init(&gate->timer, on_timer);
    srd_table_add(&device->gates, &gate->entry, &wr->peer->entry.address, wr->dest_qp);
    wait_for(device, gate, device->config.rnr_min);
    return gate;
}

void srd_rnr_on_rejected(struct srd_wr *wr)
{
    struct srd_device *device = wr->peer->device;
    struct gate *gate = find(wr);

    if (wr->rnr_retries_left == 0) {
        srd_wr_complete(wr, SRD_RNR); /* SRD-RNR-1 */
        return;
    }
    if (!gate)
        gate = create(device, wr);
    if (!gate) {
        srd_wr_complete(wr, SRD_INTERNAL);
        return;
    }
    if (wr->rnr_retries_left != SRD_RNR_FOREVER)
        wr->rnr_retries_left--;
    wr->rnr_at = device->now;
    gate->rejections++;
    srd_list_append(&gate->wrs, &wr->link);
}

void srd_rnr_on_accepted(const struct srd_wr *wr)
{
    struct srd_device *device = wr->peer->device;
    struct gate *gate = device->gates.count > 0 ? find(wr) : NULL;

    if (!gate)
        return;
    retry(device, gate, RETRIES_FOR_AN_ACCEPTANCE, 0);
    if (srd_list_empty(&gate->wrs))
        close_gate(device, gate);
    else
        wait_for(device, gate, device->config.rnr_min);
}
