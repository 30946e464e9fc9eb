/* Posting: checks an application's request and turns it into a WR. */
#include "support/number.h"
#include "transport/address_handle.h"
#include "transport/submit.h"

#include <errno.h>
#include <string.h>

/* Returns the entries' total length. */
static uint64_t copy_sges(struct srd_wr *wr, const struct srd_sge *sges, size_t count)
{
    uint64_t length = 0;

    for (size_t i = 0; i < count; i++) {
        wr->sges[i] = sges[i];
        length += sges[i].length;
    }
    return length;
}

int srd_post_recv(struct srd_qp *qp, uint64_t id, const struct srd_sge *sges, size_t sge_count)
{
    if (qp->state == SRD_QP_RESET || qp->state == SRD_QP_ERROR || sge_count > SRD_MAX_RECV_SGE)
        return EINVAL;
    if (qp->recv_count >= qp->config.recv_depth)
        return ENOMEM;
    struct srd_wr *wr = srd_wr_create(qp, id, SRD_OP_RECV);

    if (!wr)
        return ENOMEM;
    wr->completion.length = (uint32_t)srd_min(copy_sges(wr, sges, sge_count), UINT32_MAX);
    srd_list_append(&qp->receives, &wr->link);
    return 0;
}

static void copy_request(struct srd_wr *wr, const struct srd_send_wr *request)
{
    uint64_t length = copy_sges(wr, request->sges, request->sge_count);

    if (request->inline_data) {
        wr->is_inline = true;
        length = request->inline_size;
        memcpy(wr->inline_data, request->inline_data, length);
    }
    wr->completion.length = (uint32_t)srd_min(length, UINT32_MAX);
    wr->dest_qp = request->dest_qp;
    wr->qkey = request->qkey;
    wr->has_immediate = request->has_immediate;
    wr->immediate = request->immediate;
    wr->remote_address = request->remote_address;
    wr->rkey = request->rkey;
    wr->rnr_retries_left = wr->qp->rnr_retry;
}

static uint32_t max_length(const struct srd_wr *wr)
{
    enum srd_type type = wr->qp->config.unreliable ? SRD_TYPE_UD : SRD_TYPE_SEND;

    if (wr->completion.opcode != SRD_OP_SEND)
        return SRD_MAX_RDMA;
    return srd_packet_max_body(type, wr->qp->device->max_packet);
}

/* These errors are reported in the WR's completion, and not by the call that posts it. */
static enum srd_status local_status(const struct srd_wr *wr, const struct srd_ah *ah)
{
    enum srd_opcode opcode = wr->completion.opcode;
    unsigned access = opcode == SRD_OP_READ ? SRD_LOCAL_WRITE : 0;

    if (opcode != SRD_OP_SEND && wr->qp->config.unreliable)
        return SRD_UNSUPPORTED;
    if (opcode == SRD_OP_READ && wr->has_immediate)
        return SRD_UNSUPPORTED;
    if (!ah)
        return SRD_INVALID_AH;
    if (srd_peer_is_stateless(ah->peer) && (opcode == SRD_OP_SEND || wr->has_immediate))
        return SRD_UNSUPPORTED; /* SRD-STL-10 */
    if (wr->completion.length > max_length(wr))
        return SRD_TOO_LONG; /* SRD-WR-9 */
    for (size_t i = 0; i < SRD_MAX_SEND_SGE; i++) {
        if (!srd_pd_allows(wr->qp->pd, &wr->sges[i], access))
            return SRD_INVALID_LKEY;
    }
    return SRD_SUCCESS;
}

int srd_post_send(struct srd_qp *qp, const struct srd_send_wr *request)
{
    if ((qp->state != SRD_QP_RTS && qp->state != SRD_QP_SQD) || !srd_send_wr_is_valid(request))
        return EINVAL;
    if (qp->send_count >= qp->config.send_depth)
        return ENOMEM;
    struct srd_wr *wr = srd_wr_create(qp, request->id, request->opcode);
    struct srd_ah *ah = srd_ah_find(qp->pd, request->ah);

    if (!wr)
        return ENOMEM;
    copy_request(wr, request);
    enum srd_status status = local_status(wr, ah);

    if (status != SRD_SUCCESS) {
        srd_wr_complete(wr, status);
        return 0;
    }
    wr->peer = ah->peer;
    wr->flow = srd_flow_get(ah->peer, request->ah, qp->config.number);
    if (!wr->flow) {
        srd_wr_free(wr);
        return ENOMEM;
    }
    srd_list_append(&ah->wrs, &wr->ah_link);
    if (qp->state == SRD_QP_SQD)
        srd_list_append(&qp->held, &wr->link);
    else
        srd_submit_wr(wr);
    return 0;
}
