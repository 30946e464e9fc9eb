/* Both ways to poll a CQ. */
#include "objects.h"

#include <endian.h>

static enum ibv_wc_status status_for(enum srd_status status)
{
    static const enum ibv_wc_status known[] = {
        [SRD_FLUSHED] = IBV_WC_WR_FLUSH_ERR,          [SRD_INTERNAL] = IBV_WC_LOC_QP_OP_ERR,
        [SRD_UNSUPPORTED] = IBV_WC_LOC_QP_OP_ERR,     [SRD_INVALID_AH] = IBV_WC_LOC_QP_OP_ERR,
        [SRD_INVALID_LKEY] = IBV_WC_LOC_PROT_ERR,     [SRD_TOO_LONG] = IBV_WC_LOC_LEN_ERR,
        [SRD_BAD_RKEY] = IBV_WC_REM_ACCESS_ERR,       [SRD_RESET] = IBV_WC_REM_ABORT_ERR,
        [SRD_BAD_QP] = IBV_WC_REM_INV_RD_REQ_ERR,     [SRD_RNR] = IBV_WC_RNR_RETRY_EXC_ERR,
        [SRD_TOO_SHORT] = IBV_WC_REM_INV_REQ_ERR,     [SRD_BAD_RESPONSE] = IBV_WC_BAD_RESP_ERR,
        [SRD_UNRESPONSIVE] = IBV_WC_RESP_TIMEOUT_ERR, [SRD_NO_AH_AT_PEER] = IBV_WC_REM_OP_ERR,
        [SRD_UNREACHABLE] = IBV_WC_RESP_TIMEOUT_ERR,  [SRD_MISMATCH] = IBV_WC_REM_INV_REQ_ERR,
    };

    if (status == SRD_SUCCESS)
        return IBV_WC_SUCCESS;
    return status <= SRD_MISMATCH && known[status] ? known[status] : IBV_WC_GENERAL_ERR;
}

static struct ibv_wc translate(const struct srd_completion *completion)
{
    static const enum ibv_wc_opcode opcodes[] = {
        [SRD_OP_SEND] = IBV_WC_SEND, [SRD_OP_WRITE] = IBV_WC_RDMA_WRITE,
        [SRD_OP_READ] = IBV_WC_SEND, /* as on EFA */
        [SRD_OP_RECV] = IBV_WC_RECV, [SRD_OP_RECV_WRITE] = IBV_WC_RECV_RDMA_WITH_IMM,
    };
    struct ibv_wc wc = {
        .wr_id = completion->id,
        .status = status_for(completion->status),
        .opcode = opcodes[completion->opcode],
        .vendor_err = completion->status,
        .qp_num = completion->qp_number,
    };

    if (completion->opcode < SRD_OP_RECV || completion->status != SRD_SUCCESS)
        return wc;
    wc.byte_len = completion->length + (completion->qp_context == &is_unreliable ? GRH_SIZE : 0);
    wc.src_qp = completion->src_qp;
    wc.slid = (uint16_t)completion->ah;
    if (completion->has_immediate) {
        wc.wc_flags = IBV_WC_WITH_IMM;
        wc.imm_data = htobe32(completion->immediate);
    }
    return wc;
}

/* A QP that has been destroyed has no completions. */
static bool take(struct cq *cq, struct srd_completion *completion)
{
    int cancelling = defer_cancelling();
    bool is_taken = false;

    while (!is_taken && srd_cq_poll(cq->own, completion, 1) == 1)
        is_taken = !completion->qp_destroyed;
    restore_cancelling(cancelling);
    return is_taken;
}

static int poll_cq(struct ibv_cq *cq, int capacity, struct ibv_wc *wcs)
{
    struct srd_completion completion;
    int count = 0;

    if (is_inherited(cq->context))
        return -INHERITED;
    while (count < capacity && take((struct cq *)cq, &completion))
        wcs[count++] = translate(&completion);
    return count;
}

void poll_offer(struct verbs_context *context)
{
    context->context.ops.poll_cq = poll_cq;
}

static int next_poll(struct ibv_cq_ex *verbs)
{
    struct cq *cq = (struct cq *)verbs;

    if (!take(cq, &cq->current))
        return ENOENT;
    cq->current_wc = translate(&cq->current);
    verbs->wr_id = cq->current_wc.wr_id;
    verbs->status = cq->current_wc.status;
    return 0;
}

static void end_poll(struct ibv_cq_ex *cq)
{
    pthread_mutex_unlock(&((struct cq *)cq)->polling);
}

static int start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
    if (attr->comp_mask || is_inherited(cq->context))
        return attr->comp_mask ? EINVAL : INHERITED;
    pthread_mutex_lock(&((struct cq *)cq)->polling);
    int error = next_poll(cq);

    if (error)
        end_poll(cq);
    return error;
}

#define READER(type, member)                         \
    static type read_##member(struct ibv_cq_ex *cq)  \
    {                                                \
        return ((struct cq *)cq)->current_wc.member; \
    }

READER(enum ibv_wc_opcode, opcode)
READER(uint32_t, vendor_err)
READER(uint32_t, byte_len)
READER(__be32, imm_data)
READER(uint32_t, qp_num)
READER(uint32_t, src_qp)
READER(unsigned, wc_flags)
READER(uint32_t, slid)
READER(uint8_t, sl)
READER(uint8_t, dlid_path_bits)

/* Only of a sender for which there is no AH. */
static int read_sgid(struct efa_cq *efa, union ibv_gid *sgid)
{
    const struct cq *cq = OUTER(efa, struct cq, efa);

    if (cq->current_wc.slid != SRD_NO_AH)
        return -ENOENT;
    memcpy(sgid->raw, cq->current.source.ip, sizeof sgid->raw);
    return 0;
}

static bool is_unsolicited(struct efa_cq *efa)
{
    return OUTER(efa, struct cq, efa)->current.unsolicited;
}

void poll_equip(struct cq *cq)
{
    struct ibv_cq_ex *verbs = &cq->verbs.extended;

    pthread_mutex_init(&cq->polling, NULL);
    cq->efa = (struct efa_cq){0, read_sgid, is_unsolicited};
    verbs->start_poll = start_poll;
    verbs->next_poll = next_poll;
    verbs->end_poll = end_poll;
    verbs->read_opcode = read_opcode;
    verbs->read_vendor_err = read_vendor_err;
    verbs->read_byte_len = read_byte_len;
    verbs->read_imm_data = read_imm_data;
    verbs->read_qp_num = read_qp_num;
    verbs->read_src_qp = read_src_qp;
    verbs->read_wc_flags = read_wc_flags;
    verbs->read_slid = read_slid;
    verbs->read_sl = read_sl;
    verbs->read_dlid_path_bits = read_dlid_path_bits;
}
