#include "wr.h"

#include "cq.h"
#include "flight.h"
#include "peer.h"
#include "qp.h"

#include <string.h>

static bool is_receive(const struct srd_wr *wr)
{
    return wr->completion.opcode == SRD_OP_RECV || wr->completion.opcode == SRD_OP_RECV_WRITE;
}

static uint32_t *slot_count(struct srd_wr *wr)
{
    if (wr->completion.unsolicited)
        return &wr->qp->unsolicited_count;
    return is_receive(wr) ? &wr->qp->recv_count : &wr->qp->send_count;
}

struct srd_wr *srd_wr_create(struct srd_qp *qp, uint64_t id, enum srd_opcode opcode)
{
    struct srd_wr *wr = srd_heap_get(&qp->device->heap, sizeof *wr);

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
    srd_list_init(&wr->flights);
    srd_list_append(&qp->pending, &wr->qp_link);
    ++*slot_count(wr);
    return wr;
}

void srd_wr_free(struct srd_wr *wr)
{
    struct srd_qp *qp = wr->qp;

    --*slot_count(wr);
    srd_list_remove(&wr->link);
    srd_list_remove(&wr->qp_link);
    srd_heap_put(&qp->device->heap, wr);
    srd_qp_free_if_done(qp);
}

void srd_wr_start(struct srd_wr *wr)
{
    if (wr->qp->config.unreliable)
        srd_list_append(&wr->qp->device->ud_wrs, &wr->link);
    else
        srd_lane_append(wr);
}

void srd_wr_address(const struct srd_wr *wr, bool last, struct srd_packet *packet)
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
    if (!wr->is_inline)
        return srd_pd_gather(wr->qp->pd, wr->sges, offset, to, size);
    memcpy(to, wr->inline_data + offset, size);
    return SRD_SUCCESS;
}

static void count(struct srd_counters *counters, const struct srd_completion *completion)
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
    struct srd_qp *qp = wr->qp;
    struct srd_cq *cq = is_receive(wr) ? qp->config.recv_cq : qp->config.send_cq;

    while (!srd_list_empty(&wr->flights))
        srd_flight_resolve(SRD_LIST_FIRST(&wr->flights, struct srd_flight, wr_link));
    srd_list_remove(&wr->qp_link);
    srd_list_remove(&wr->ah_link);
    srd_list_append(&cq->wrs, &wr->link);
    if (wr->lane)
        srd_lane_put(wr->lane);
    wr->lane = NULL;
    wr->peer = NULL;
    wr->completion.status = status;
    qp->device->completions++;
    count(&qp->device->counters, &wr->completion);
}
