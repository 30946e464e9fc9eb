/* Creates, polls and destroys completion queues. */
#include "objects/qp.h"
#include "support/assert.h"
#include "transport/wr.h"

#include <errno.h>

int srd_cq_create(struct srd_device *device, uint32_t depth, struct srd_cq **cq)
{
    if (depth == 0 || depth > SRD_MAX_CQ_DEPTH)
        return EINVAL;
    struct srd_cq *created = srd_pool_calloc(&device->pool, sizeof *created);

    if (!created)
        return ENOMEM;
    created->device = device;
    created->unsolicited_room = depth;
    srd_list_init(&created->wrs);
    *cq = created;
    return 0;
}

static bool poll_one(struct srd_cq *cq, struct srd_completion *completion)
{
    struct srd_wr *wr = SRD_LIST_FIRST(&cq->wrs, struct srd_wr, link);

    if (!wr)
        return false;
    SRD_ASSERT(!srd_list_linked(&wr->qp_link));
    struct srd_qp *qp = wr->qp;

    *completion = wr->completion;
    completion->qp_destroyed = qp->destroyed;
    if (completion->unsolicited)
        cq->unsolicited_room++;
    srd_wr_free(wr);
    if (qp->destroyed)
        srd_qp_free_if_done(qp);
    return true;
}

size_t srd_cq_poll(struct srd_cq *cq, struct srd_completion *completions, size_t capacity)
{
    size_t count = 0;

    while (count < capacity && poll_one(cq, &completions[count]))
        count++;
    return count;
}

int srd_cq_destroy(struct srd_cq *cq)
{
    struct srd_completion unread;

    if (cq->user_count > 0)
        return EBUSY;
    while (!srd_list_empty(&cq->wrs))
        poll_one(cq, &unread);
    srd_pool_free(&cq->device->pool, cq);
    return 0;
}
