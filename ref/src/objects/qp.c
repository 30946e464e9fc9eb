#include "objects/qp.h"

#include "support/assert.h"
#include "transport/abort.h"
#include "transport/submit.h"

#include <errno.h>

/* Numbers are assigned in a cycle, so that one is reused as late as possible. */
static uint16_t free_number(struct srd_device *device)
{
    SRD_ASSERT(device->qps.count < UINT16_MAX);
    do
        device->last_qp++;
    while (device->last_qp == 0 || srd_qp_find(device, device->last_qp));
    return device->last_qp;
}

static bool is_valid(const struct srd_device *device, const struct srd_qp_config *config)
{
    return config->send_cq && config->send_cq->device == device && config->recv_cq &&
           config->recv_cq->device == device && config->send_depth <= SRD_MAX_SEND_DEPTH &&
           config->recv_depth <= SRD_MAX_RECV_DEPTH;
}

int srd_qp_create(struct srd_pd *pd, const struct srd_qp_config *config, struct srd_qp **qp)
{
    struct srd_device *device = pd->device;

    if (!is_valid(device, config))
        return EINVAL;
    if (srd_qp_find(device, config->number))
        return EEXIST;
    if (device->qps.count == UINT16_MAX)
        return ENOMEM;
    struct srd_qp *created = srd_pool_calloc(&device->pool, sizeof *created);

    if (!created)
        return ENOMEM;
    created->device = device;
    created->pd = pd;
    created->config = *config;
    if (config->number == 0)
        created->config.number = free_number(device);
    created->rnr_retry = SRD_RNR_FOREVER;
    srd_list_init(&created->pending);
    srd_list_init(&created->receives);
    srd_list_init(&created->held);
    srd_table_add(&device->qps, &created->entry, created->config.number);
    config->send_cq->user_count++;
    config->recv_cq->user_count++;
    pd->member_count++;
    *qp = created;
    return 0;
}

/* SRD-WR-8 */
static void flush(struct srd_qp *qp)
{
    struct srd_wr *wr;

    while ((wr = SRD_LIST_FIRST(&qp->pending, struct srd_wr, qp_link)))
        srd_abort_wr(wr, SRD_FLUSHED);
    SRD_ASSERT(srd_list_empty(&qp->receives) && srd_list_empty(&qp->held));
}

void srd_qp_destroy(struct srd_qp *qp)
{
    flush(qp);
    srd_table_remove(&qp->device->qps, &qp->entry);
    qp->config.send_cq->user_count--;
    qp->config.recv_cq->user_count--;
    qp->pd->member_count--;
    qp->destroyed = true;
    srd_qp_free_if_done(qp);
}

void srd_qp_free_if_done(struct srd_qp *qp)
{
    if (qp->destroyed && qp->send_count + qp->recv_count + qp->unsolicited_count == 0)
        srd_pool_free(&qp->device->pool, qp);
}

uint16_t srd_qp_number(const struct srd_qp *qp)
{
    return qp->config.number;
}

static bool is_valid_transition(enum srd_qp_state from, enum srd_qp_state to)
{
    switch (to) {
    case SRD_QP_RESET:
    case SRD_QP_ERROR:
        return true;
    case SRD_QP_INIT:
        return from == SRD_QP_RESET || from == SRD_QP_INIT;
    case SRD_QP_RTR:
        return from == SRD_QP_INIT;
    case SRD_QP_RTS:
        return from == SRD_QP_RTR || from == SRD_QP_RTS || from == SRD_QP_SQD;
    case SRD_QP_SQD:
        return from == SRD_QP_RTS || from == SRD_QP_SQD;
    }
    return false;
}

int srd_qp_set_state(struct srd_qp *qp, enum srd_qp_state state)
{
    if (!is_valid_transition(qp->state, state))
        return EINVAL;
    qp->state = state;
    if (state == SRD_QP_RESET || state == SRD_QP_ERROR)
        flush(qp);
    while (state == SRD_QP_RTS && !srd_list_empty(&qp->held))
        srd_submit_wr(SRD_LIST_FIRST(&qp->held, struct srd_wr, link));
    return 0;
}

int srd_qp_start(struct srd_qp *qp)
{
    if (qp->state != SRD_QP_RESET)
        return EINVAL;
    qp->state = SRD_QP_RTS;
    return 0;
}

void srd_qp_set_qkey(struct srd_qp *qp, uint32_t qkey)
{
    qp->config.qkey = qkey;
}

int srd_qp_set_rnr_retry(struct srd_qp *qp, unsigned count)
{
    if (count > SRD_RNR_FOREVER)
        return EINVAL;
    qp->rnr_retry = (uint8_t)count;
    return 0;
}

void srd_qp_set_busy(struct srd_qp *qp, bool is_busy)
{
    qp->is_busy = is_busy;
}
