#include "post.h"

#include "complete.h"
#include "ring.h"
#include "warning.h"

#include <string.h>

static void note_violation(struct efa_qp *qp, const char *violation)
{
    qp->violation = violation;
    efa_warn(qp->pd->context, WARNING_VIOLATION, "QP %u stops, because %s", qp->number, violation);
}

/* Returns whether the doorbell was rung for no descriptor. */
static bool take_doorbell(struct efa_qp *qp, struct efa_ring *ring)
{
    uint32_t value;

    if (!efa_ring_take_doorbell(ring, &value))
        return false;
    uint16_t added = (uint16_t)(value - ring->produced);

    if (ring->produced + added - ring->consumed > ring->capacity)
        note_violation(qp, "its doorbell names more descriptors than its ring holds");
    else
        ring->produced += added;
    return added == 0;
}

static bool has_work(const struct efa_qp *qp, const struct efa_queue *queue)
{
    return !qp->violation && queue->ring.consumed != queue->ring.produced &&
           queue->pending < queue->depth;
}

static struct srd_sge sge_of(const struct efa_buffer *buffer)
{
    return (struct srd_sge){buffer->address, buffer->length, buffer->key & EFA_KEY_MASK};
}

static enum srd_status read_message(const struct efa_send_descriptor *descriptor,
                                    struct srd_send_wr *wr, struct srd_sge *sges)
{
    if (descriptor->control & EFA_SEND_IS_INLINE) {
        wr->inline_data = descriptor->inline_data;
        wr->inline_size = descriptor->length;
        return descriptor->length <= SRD_MAX_INLINE ? SRD_SUCCESS : SRD_TOO_LONG;
    }
    wr->sge_count = descriptor->length;
    for (size_t i = 0; i < SRD_MAX_SEND_SGE; i++)
        sges[i] = sge_of(&descriptor->buffers[i]);
    return descriptor->length <= SRD_MAX_SEND_SGE ? SRD_SUCCESS : SRD_INTERNAL;
}

static enum srd_status read_rdma(const struct efa_send_descriptor *descriptor,
                                 struct srd_send_wr *wr, struct srd_sge *sges)
{
    const struct efa_buffer *remote = &descriptor->buffers[0];

    if (descriptor->control & EFA_SEND_IS_INLINE)
        return SRD_UNSUPPORTED;
    if (descriptor->length > SRD_MAX_RDMA_SGE)
        return SRD_INTERNAL;
    *sges = sge_of(&descriptor->buffers[1]);
    wr->sge_count = descriptor->length;
    wr->remote_address = remote->address;
    wr->rkey = remote->key;
    return remote->length == (wr->sge_count ? sges->length : 0) ? SRD_SUCCESS : SRD_TOO_LONG;
}

/* Fills in the operation and the data. Returns the status with which the WR is to fail, if any. */
static enum srd_status read_send(const struct efa_qp *qp,
                                 const struct efa_send_descriptor *descriptor,
                                 struct srd_send_wr *wr, struct srd_sge *sges)
{
    const struct efa_card *card = qp->pd->context->card;
    unsigned operation = descriptor->control & EFA_SEND_OPERATION_MASK;
    bool is_read = operation == EFA_OP_READ;

    if (operation > EFA_OP_WRITE)
        return SRD_UNSUPPORTED;
    if (operation != EFA_OP_SEND)
        wr->opcode = is_read ? SRD_OP_READ : SRD_OP_WRITE;
    if (qp->state == EFA_ERR)
        return SRD_FLUSHED;
    if ((descriptor->control & EFA_SEND_KIND_MASK) != EFA_SEND_ONLY_KIND ||
        (descriptor->framing & EFA_SEND_IS_WHOLE) != EFA_SEND_IS_WHOLE)
        return SRD_INTERNAL;
    if (operation == EFA_OP_SEND)
        return read_message(descriptor, wr, sges);
    return efa_has(card, is_read ? EFA_RDMA_READ : EFA_RDMA_WRITE) ? read_rdma(descriptor, wr, sges)
                                                                   : SRD_UNSUPPORTED;
}

/* Returns false if the descriptor has to stay in the ring for now. */
static bool post_send(struct efa_qp *qp, const struct efa_send_descriptor *descriptor)
{
    static const struct efa_ah no_ah = {.engine_number = SRD_NO_AH};
    const struct efa_card *card = qp->pd->context->card;
    const struct efa_ah *ah = descriptor->ah < EFA_MAX_AHS ? card->ahs[descriptor->ah] : NULL;
    struct srd_sge sges[SRD_MAX_SEND_SGE];

    if (!ah || ah->pd != qp->pd)
        ah = &no_ah;
    struct srd_send_wr wr = {
        .id = complete_id_of(qp, descriptor->request_id),
        .sges = sges,
        .ah = ah->engine_number,
        .dest_qp = descriptor->dest_qp,
        .qkey = descriptor->qkey,
        .has_immediate = descriptor->control & EFA_SEND_HAS_IMMEDIATE,
        .immediate = descriptor->immediate,
    };
    enum srd_status status = read_send(qp, descriptor, &wr, sges);

    if (status != SRD_SUCCESS)
        return complete_with_error(qp, wr.opcode, descriptor->request_id, status);
    bool is_posted = traps_post(card->config.traps, &qp->trapped, &wr, &ah->peer) == 0;

    qp->sends.pending += is_posted;
    return is_posted;
}

bool post_sends(struct efa_qp *qp)
{
    struct efa_ring *ring = &qp->sends.ring;
    uint32_t first = ring->consumed;
    struct efa_send_descriptor descriptor;

    take_doorbell(qp, ring);
    for (; qp->state >= EFA_RTS && has_work(qp, &qp->sends); ring->consumed++) {
        memcpy(&descriptor, efa_ring_entry(ring, ring->consumed), sizeof descriptor);
        complete_note_reuse(&qp->sends, descriptor.request_id);
        if (!post_send(qp, &descriptor))
            break;
    }
    return ring->consumed != first;
}

struct receive {
    uint16_t request_id;
    struct srd_sge sges[SRD_MAX_RECV_SGE];
    uint32_t count;
};

/* Returns false unless the next descriptors are one whole WR. */
static bool read_receive(const struct efa_qp *qp, struct receive *receive)
{
    const struct efa_ring *ring = &qp->receives.ring;
    uint32_t most = MIN(qp->receives.max_sge, ring->produced - ring->consumed);
    uint32_t to_skip = qp->is_unreliable ? GRH_SIZE : 0;
    struct efa_receive_descriptor descriptor;

    for (uint32_t i = 0; i < most; i++) {
        memcpy(&descriptor, efa_ring_entry(ring, ring->consumed + i), sizeof descriptor);
        uint32_t skipped = MIN(to_skip, descriptor.length);

        if ((i == 0) != ((descriptor.key_and_flags & EFA_RECEIVE_IS_FIRST) != 0))
            return false;
        if (i == 0)
            receive->request_id = descriptor.request_id;
        to_skip -= skipped;
        receive->sges[i] =
            (struct srd_sge){descriptor.address + skipped, descriptor.length - skipped,
                             descriptor.key_and_flags & EFA_KEY_MASK};
        receive->count = i + 1;
        if (descriptor.key_and_flags & EFA_RECEIVE_IS_LAST)
            return true;
    }
    return false;
}

static bool post_receive(struct efa_qp *qp, const struct receive *receive)
{
    complete_note_reuse(&qp->receives, receive->request_id);
    if (qp->state == EFA_ERR)
        return complete_with_error(qp, SRD_OP_RECV, receive->request_id, SRD_FLUSHED);
    bool is_posted = srd_post_recv(qp->trapped.qp, complete_id_of(qp, receive->request_id),
                                   receive->sges, receive->count) == 0;

    qp->receives.pending += is_posted;
    return is_posted;
}

/* libefa also rings when it refuses a WR, for the QP's state or because the queue is full. */
static bool may_have_refused(const struct efa_qp *qp)
{
    const struct efa_ring *completions = &qp->receives.cq->ring;

    return qp->state == EFA_RESET || qp->state == EFA_ERR ||
           qp->receives.pending + (completions->produced - completions->consumed) >=
               qp->receives.depth;
}

bool post_receives(struct efa_qp *qp)
{
    struct efa_ring *ring = &qp->receives.ring;
    uint32_t first = ring->consumed;
    struct receive receive = {0};

    if (take_doorbell(qp, ring) && !may_have_refused(qp))
        efa_warn(qp->pd->context, WARNING_EMPTY_RECEIVE,
                 "QP %u got a doorbell without a receive WR. Unless ibv_post_recv failed, the WR "
                 "had no scatter-gather entry, which EFA does not support: it is lost, as on a "
                 "real card.",
                 qp->number);
    while (qp->state != EFA_RESET && has_work(qp, &qp->receives)) {
        if (!read_receive(qp, &receive))
            note_violation(qp, "its receive descriptors do not form a WR");
        else if (post_receive(qp, &receive))
            ring->consumed += receive.count;
        else
            break;
    }
    return ring->consumed != first;
}
