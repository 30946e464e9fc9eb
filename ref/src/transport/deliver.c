#include "transport/deliver.h"

#include "support/assert.h"
#include "transport/address_handle.h"
#include "transport/wr.h"

/* Returns the QP that a packet is for, or NULL if the packet fails step 8. */
static struct srd_qp *find_destination(const struct srd_device *device,
                                       const struct srd_packet *packet)
{
    struct srd_qp *qp = srd_qp_find(device, packet->dest_qp);

    if (!qp || qp->config.qkey != packet->qkey)
        return NULL;
    if (qp->config.unreliable != (packet->type == SRD_TYPE_UD))
        return NULL;
    if (qp->state != SRD_QP_RTR && qp->state != SRD_QP_RTS && qp->state != SRD_QP_SQD)
        return NULL;
    return qp;
}

/* SRD-RCV-6, SRD-RCV-8 */
static void complete_receive(struct srd_wr *wr, const struct srd_address *from,
                             const struct srd_packet *packet)
{
    const struct srd_ah *ah = srd_ah_find_address(wr->qp->pd, from);
    struct srd_completion *completion = &wr->completion;
    bool is_write = packet->type == SRD_TYPE_WRITE;

    completion->opcode = is_write ? SRD_OP_RECV_WRITE : SRD_OP_RECV;
    completion->length = is_write ? packet->extent : (uint32_t)packet->body_size;
    completion->has_immediate = packet->flags & SRD_FLAG_IMMEDIATE;
    completion->immediate = packet->immediate;
    completion->ah = ah ? (uint32_t)ah->by_number.number : SRD_NO_AH;
    completion->source = *from;
    completion->src_qp = packet->src_qp;
    srd_wr_complete(wr, SRD_SUCCESS);
}

static uint8_t deliver_message(struct srd_qp *qp, const struct srd_address *from,
                               const struct srd_packet *packet)
{
    struct srd_wr *wr = SRD_LIST_FIRST(&qp->receives, struct srd_wr, link);

    if (!wr || qp->is_busy)
        return SRD_RNR;
    if (packet->body_size > wr->completion.length) {
        srd_wr_complete(wr, SRD_TOO_LONG); /* SRD-RCV-9 */
        return SRD_TOO_SHORT;
    }
    enum srd_status status =
        srd_pd_scatter(qp->pd, wr->sges, 0, packet->body, (uint32_t)packet->body_size);

    if (status != SRD_SUCCESS) {
        srd_wr_complete(wr, status);
        return SRD_BAD_QP;
    }
    complete_receive(wr, from, packet);
    return SRD_ACCEPTED;
}

/* SRD-RDMA-2 */
static uint8_t place(struct srd_qp *qp, const struct srd_sge *target, const uint8_t *bytes)
{
    if (srd_pd_remote_write(qp->pd, target, bytes) != SRD_SUCCESS)
        return SRD_BAD_RKEY;
    qp->device->counters.rdma_write_recv_bytes += target->length;
    return SRD_ACCEPTED;
}

/* Returns the WR that a WRITE with immediate data will complete, or NULL (SRD-RDMA-6). */
static struct srd_wr *wr_for_immediate(struct srd_qp *qp)
{
    if (qp->is_busy)
        return NULL;
    if (!qp->config.unsolicited)
        return SRD_LIST_FIRST(&qp->receives, struct srd_wr, link);
    if (qp->config.recv_cq->unsolicited_room == 0)
        return NULL;
    return srd_wr_create(qp, 0, SRD_OP_RECV_WRITE);
}

/* Every check comes before the bytes are placed (SRD-RDMA-3). */
static uint8_t deliver_write(struct srd_qp *qp, const struct srd_address *from,
                             const struct srd_packet *packet)
{
    struct srd_sge target = {packet->address, (uint32_t)packet->body_size, packet->rkey};
    bool unsolicited = packet->flags & SRD_FLAG_UNSOLICITED;

    if (!srd_ah_find_address(qp->pd, from))
        return SRD_NO_AH_AT_PEER;
    if (!(packet->flags & SRD_FLAG_IMMEDIATE))
        return place(qp, &target, packet->body);
    if (unsolicited != qp->config.unsolicited)
        return SRD_MISMATCH;
    if (!srd_pd_allows(qp->pd, &target, SRD_REMOTE_WRITE))
        return SRD_BAD_RKEY;
    struct srd_wr *wr = wr_for_immediate(qp);

    if (!wr)
        return SRD_RNR;
    if (place(qp, &target, packet->body) != SRD_ACCEPTED) {
        if (unsolicited)
            srd_wr_free(wr);
        return SRD_BAD_RKEY;
    }
    if (unsolicited)
        qp->config.recv_cq->unsolicited_room--;
    complete_receive(wr, from, packet);
    return SRD_ACCEPTED;
}

/* A region's stateless access takes the place of the check for an AH (SRD-STL-9). */
static bool has_stateless_access(const struct srd_qp *qp, const struct srd_sge *range)
{
    return srd_pd_allows(qp->pd, range, SRD_STATELESS);
}

static uint8_t deliver_stateless_write(struct srd_qp *qp, const struct srd_packet *packet)
{
    struct srd_sge target = {packet->address, (uint32_t)packet->body_size, packet->rkey};

    return has_stateless_access(qp, &target) ? place(qp, &target, packet->body) : SRD_BAD_RKEY;
}

uint8_t srd_deliver(struct srd_device *device, const struct srd_address *from,
                    const struct srd_packet *packet)
{
    SRD_ASSERT(packet->type == SRD_TYPE_SEND || packet->type == SRD_TYPE_WRITE ||
               packet->type == SRD_TYPE_UD || packet->type == SRD_TYPE_STATELESS_WRITE);
    struct srd_qp *qp = find_destination(device, packet);

    if (!qp)
        return SRD_BAD_QP;
    if (packet->type == SRD_TYPE_WRITE)
        return deliver_write(qp, from, packet);
    if (packet->type == SRD_TYPE_STATELESS_WRITE)
        return deliver_stateless_write(qp, packet);
    return deliver_message(qp, from, packet);
}

uint8_t srd_deliver_read(struct srd_device *device, const struct srd_address *from,
                         const struct srd_packet *read, uint8_t *to)
{
    bool is_stateless = read->type == SRD_TYPE_STATELESS_READ;
    enum srd_type reply = is_stateless ? SRD_TYPE_STATELESS_REPLY : SRD_TYPE_RESPONSE;
    const struct srd_qp *qp = find_destination(device, read);
    struct srd_sge source = {read->address, read->extent, read->rkey};

    if (!qp)
        return SRD_BAD_QP;
    if (is_stateless && !has_stateless_access(qp, &source))
        return SRD_BAD_RKEY;
    if (!is_stateless && !srd_ah_find_address(qp->pd, from))
        return SRD_NO_AH_AT_PEER;
    if (!srd_pd_allows(qp->pd, &source, SRD_REMOTE_READ))
        return SRD_BAD_RKEY;
    if (read->extent > srd_packet_max_body(reply, device->max_packet))
        return SRD_TOO_SHORT;
    if (srd_pd_remote_read(qp->pd, &source, to) != SRD_SUCCESS)
        return SRD_BAD_RKEY;
    device->counters.rdma_read_resp_bytes += read->extent;
    return SRD_ACCEPTED;
}
