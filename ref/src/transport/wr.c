#include "transport/wr.h"

#include "support/assert.h"

#include <string.h>

static bool is_receive(const struct srd_wr *wr)
{
    return wr->completion.opcode == SRD_OP_RECV || wr->completion.opcode == SRD_OP_RECV_WRITE;
}

/* Returns the count of the QP that this WR adds to. */
static uint32_t *outstanding_count(struct srd_wr *wr)
{
    if (wr->completion.unsolicited)
        return &wr->qp->unsolicited_count;
    return is_receive(wr) ? &wr->qp->recv_count : &wr->qp->send_count;
}

struct srd_wr *srd_wr_create(struct srd_qp *qp, uint64_t id, enum srd_opcode opcode)
{
    SRD_ASSERT(!qp->destroyed);
    struct srd_wr *wr = srd_pool_calloc(&qp->device->pool, sizeof *wr);

    if (!wr)
        return NULL;
    wr->qp = qp;
    wr->completion.id = id;
    wr->completion.opcode = opcode;
    wr->completion.unsolicited = opcode == SRD_OP_RECV_WRITE;
    wr->completion.qp_number = qp->config.number;
    wr->completion.qp_context = qp->config.context;
    srd_list_init(&wr->link);
    srd_list_init(&wr->qp_link);
    srd_list_init(&wr->ah_link);
    srd_list_init(&wr->sent_packets);
    srd_list_append(&qp->pending, &wr->qp_link);
    ++*outstanding_count(wr);
    return wr;
}

void srd_wr_free(struct srd_wr *wr)
{
    SRD_ASSERT(*outstanding_count(wr) > 0);
    SRD_ASSERT(!wr->flow && !srd_list_linked(&wr->ah_link));
    struct srd_qp *qp = wr->qp;

    --*outstanding_count(wr);
    srd_list_remove(&wr->link);
    srd_list_remove(&wr->qp_link);
    srd_pool_free(&qp->device->pool, wr);
}

void srd_wr_fill_header(const struct srd_wr *wr, bool last, struct srd_packet *packet)
{
    packet->dest_qp = wr->dest_qp;
    packet->src_qp = wr->qp->config.number;
    packet->qkey = wr->qkey;
    if (!wr->has_immediate || !last)
        return;
    packet->flags = SRD_FLAG_IMMEDIATE;
    packet->immediate = wr->immediate;
    if (wr->completion.opcode != SRD_OP_WRITE)
        return;
    packet->extent = wr->completion.length;
    if (wr->qp->config.unsolicited)
        packet->flags |= SRD_FLAG_UNSOLICITED;
}

enum srd_status srd_wr_gather(const struct srd_wr *wr, uint32_t offset, uint8_t *to, uint32_t size)
{
    SRD_ASSERT(offset + size <= wr->completion.length);
    if (!wr->is_inline)
        return srd_pd_gather(wr->qp->pd, wr->sges, offset, to, size);
    memcpy(to, wr->inline_data + offset, size);
    return SRD_SUCCESS;
}

static void count_completion(struct srd_counters *counters, const struct srd_completion *completion)
{
    bool succeeded = completion->status == SRD_SUCCESS;
    uint64_t bytes = succeeded ? completion->length : 0;

    switch (completion->opcode) {
    case SRD_OP_SEND:
        counters->send_wrs += succeeded;
        counters->send_bytes += bytes;
        break;
    case SRD_OP_WRITE:
        counters->rdma_write_wrs += succeeded;
        counters->rdma_write_wr_err += !succeeded;
        counters->rdma_write_bytes += bytes;
        break;
    case SRD_OP_READ:
        counters->rdma_read_wrs += succeeded;
        counters->rdma_read_wr_err += !succeeded;
        counters->rdma_read_bytes += bytes;
        break;
    case SRD_OP_RECV:
        counters->recv_wrs += succeeded;
        counters->recv_bytes += bytes;
        break;
    case SRD_OP_RECV_WRITE:
        counters->recv_wrs += succeeded && !completion->unsolicited;
        break;
    }
}

void srd_wr_complete(struct srd_wr *wr, enum srd_status status)
{
    SRD_ASSERT(srd_list_linked(&wr->qp_link));
    SRD_ASSERT(srd_list_empty(&wr->sent_packets));
    struct srd_qp *qp = wr->qp;
    struct srd_cq *cq = is_receive(wr) ? qp->config.recv_cq : qp->config.send_cq;

    srd_list_remove(&wr->qp_link);
    srd_list_remove(&wr->ah_link);
    srd_list_append(&cq->wrs, &wr->link);
    if (wr->flow)
        srd_flow_put(wr->flow);
    wr->flow = NULL;
    wr->peer = NULL;
    wr->completion.status = status;
    qp->device->completions++;
    count_completion(&qp->device->counters, &wr->completion);
}
