#include "transport/submit.h"

#include "support/assert.h"
#include "transport/lifecycle.h"
#include "transport/scheduler.h"

void srd_submit_wr(struct srd_wr *wr)
{
    SRD_ASSERT(wr->flow && wr->qp->state == SRD_QP_RTS);
    if (wr->qp->config.unreliable) {
        srd_list_append(&wr->qp->device->ud_wrs, &wr->link);
        return;
    }
    srd_scheduler_add(wr);
    srd_lifecycle_wake_peer(wr->peer);
}

void srd_resubmit_wr(struct srd_wr *wr)
{
    SRD_ASSERT(wr->flow && !wr->fully_segmented);
    srd_scheduler_resume(wr);
    srd_lifecycle_wake_peer(wr->peer);
}
