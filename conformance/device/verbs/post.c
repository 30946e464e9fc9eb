/* Both ways to post. The ibv_wr calls fill drafts, which go to the device all or not at all; and
 * ibv_post_send does the same for one WR at a time. */
#include "objects.h"

#include <endian.h>

static struct qp *qp_of(struct ibv_qp_ex *verbs)
{
    return (struct qp *)verbs;
}

static void start(struct ibv_qp_ex *verbs)
{
    struct qp *qp = qp_of(verbs);
    bool is_own = !is_inherited(verbs->qp_base.context);

    if (is_own)
        pthread_mutex_lock(&qp->sending);
    qp->draft_count = 0;
    qp->draft_error = is_own ? 0 : INHERITED;
}

static void abandon(struct ibv_qp_ex *verbs)
{
    if (!is_inherited(verbs->qp_base.context))
        pthread_mutex_unlock(&qp_of(verbs)->sending);
}

static int submit(struct qp *qp)
{
    int cancelling = defer_cancelling();

    for (uint32_t i = 0; i < qp->draft_count && !qp->draft_error; i++)
        qp->draft_error = srd_post_send(qp->own, &qp->drafts[i].wr);
    restore_cancelling(cancelling);
    qp->draft_count = 0;
    return qp->draft_error;
}

static int complete(struct ibv_qp_ex *verbs)
{
    /* The fork may have come after the start. */
    int error = is_inherited(verbs->qp_base.context) ? INHERITED : submit(qp_of(verbs));

    abandon(verbs);
    return error;
}

static int check(struct qp *qp, enum srd_opcode opcode, unsigned flags)
{
    const struct ibv_qp *verbs = &qp->verbs.qp_base;

    if ((verbs->state != IBV_QPS_RTS && verbs->state != IBV_QPS_SQD) ||
        !(flags & IBV_SEND_SIGNALED || qp->signals_all) ||
        flags & ~(unsigned)(IBV_SEND_SIGNALED | IBV_SEND_INLINE) ||
        (opcode != SRD_OP_SEND && verbs->qp_type == IBV_QPT_UD))
        return EINVAL;
    return qp->draft_count < srd_qp_send_room(qp->own) ? 0 : ENOMEM;
}

static void begin(struct qp *qp, struct srd_send_wr wr, unsigned flags)
{
    if (qp->draft_error || (qp->draft_error = check(qp, wr.opcode, flags)))
        return;
    struct draft *draft = &qp->drafts[qp->draft_count++];

    draft->wr = wr;
    draft->wr.immediate = be32toh(wr.immediate);
    draft->wr.sges = draft->sges;
    draft->wr.ah = SRD_NO_AH;
}

/* The latest; or NULL, with an error that stands. */
static struct draft *current_if(struct qp *qp, bool is_valid)
{
    if (!qp->draft_error && (!is_valid || qp->draft_count == 0))
        qp->draft_error = EINVAL;
    return qp->draft_error ? NULL : &qp->drafts[qp->draft_count - 1];
}

static void build(struct ibv_qp_ex *verbs, struct srd_send_wr wr)
{
    wr.id = verbs->wr_id;
    begin(qp_of(verbs), wr, verbs->wr_flags);
}

static void build_send(struct ibv_qp_ex *verbs)
{
    build(verbs, (struct srd_send_wr){.opcode = SRD_OP_SEND});
}

static void build_send_immediate(struct ibv_qp_ex *verbs, __be32 immediate)
{
    build(verbs, (struct srd_send_wr){
                     .opcode = SRD_OP_SEND, .has_immediate = true, .immediate = immediate});
}

static void build_read(struct ibv_qp_ex *verbs, uint32_t rkey, uint64_t address)
{
    build(verbs,
          (struct srd_send_wr){.opcode = SRD_OP_READ, .remote_address = address, .rkey = rkey});
}

static void build_write(struct ibv_qp_ex *verbs, uint32_t rkey, uint64_t address)
{
    build(verbs,
          (struct srd_send_wr){.opcode = SRD_OP_WRITE, .remote_address = address, .rkey = rkey});
}

static void build_write_immediate(struct ibv_qp_ex *verbs, uint32_t rkey, uint64_t address,
                                  __be32 immediate)
{
    build(verbs, (struct srd_send_wr){.opcode = SRD_OP_WRITE,
                                      .has_immediate = true,
                                      .immediate = immediate,
                                      .remote_address = address,
                                      .rkey = rkey});
}

static void set_address(struct ibv_qp_ex *verbs, struct ibv_ah *ah, uint32_t qp_number,
                        uint32_t qkey)
{
    struct draft *draft = current_if(qp_of(verbs), ah != NULL);

    if (!draft)
        return;
    draft->wr.ah = ah->pd == verbs->qp_base.pd ? ((struct ah *)ah)->number : SRD_NO_AH;
    draft->wr.dest_qp = (uint16_t)qp_number;
    draft->wr.qkey = qkey;
}

static void set_entries(struct qp *qp, size_t count, const struct ibv_sge *sges,
                        size_t most_in_send)
{
    struct draft *draft = current_if(qp, true);

    if (!draft || !current_if(qp, count <= (draft->wr.opcode == SRD_OP_SEND ? most_in_send
                                                                            : SRD_MAX_RDMA_SGE)))
        return;
    for (size_t i = 0; i < count; i++)
        draft->sges[i] = (struct srd_sge){sges[i].addr, sges[i].length, sges[i].lkey};
    draft->wr.sge_count = count;
    draft->wr.inline_data = NULL;
    draft->wr.inline_size = 0;
}

static void set_sges(struct ibv_qp_ex *verbs, size_t count, const struct ibv_sge *sges)
{
    set_entries(qp_of(verbs), count, sges, qp_of(verbs)->cap.max_send_sge);
}

/* EFA takes it even if max_send_sge is 0. */
static void set_sge(struct ibv_qp_ex *verbs, uint32_t lkey, uint64_t address, uint32_t length)
{
    set_entries(qp_of(verbs), 1, &(struct ibv_sge){address, length, lkey}, 1);
}

static void add_inline(struct qp *qp, const void *bytes, size_t size)
{
    struct draft *draft = current_if(qp, true);

    if (!draft || !current_if(qp, draft->wr.opcode == SRD_OP_SEND &&
                                      size <= qp->cap.max_inline_data - draft->wr.inline_size))
        return;
    if (size > 0)
        memcpy(draft->inline_data + draft->wr.inline_size, bytes, size);
    draft->wr.inline_data = draft->inline_data;
    draft->wr.inline_size += size;
}

static void set_inlines(struct ibv_qp_ex *verbs, size_t count, const struct ibv_data_buf *parts)
{
    set_sges(verbs, 0, NULL);
    for (size_t i = 0; i < count; i++)
        add_inline(qp_of(verbs), parts[i].addr, parts[i].length);
}

static void set_inline(struct ibv_qp_ex *verbs, void *bytes, size_t size)
{
    set_inlines(verbs, 1, &(struct ibv_data_buf){bytes, size});
}

void post_equip(struct qp *qp)
{
    struct ibv_qp_ex *verbs = &qp->verbs;

    pthread_mutex_init(&qp->sending, NULL);
    verbs->wr_start = start;
    verbs->wr_complete = complete;
    verbs->wr_abort = abandon;
    verbs->wr_send = build_send;
    verbs->wr_send_imm = build_send_immediate;
    verbs->wr_rdma_read = build_read;
    verbs->wr_rdma_write = build_write;
    verbs->wr_rdma_write_imm = build_write_immediate;
    verbs->wr_set_ud_addr = set_address;
    verbs->wr_set_sge = set_sge;
    verbs->wr_set_sge_list = set_sges;
    verbs->wr_set_inline_data = set_inline;
    verbs->wr_set_inline_data_list = set_inlines;
}

/* As on EFA, RDMA needs the other interface. */
static int post_one_send(struct qp *qp, const struct ibv_send_wr *wr)
{
    bool has_immediate = wr->opcode == IBV_WR_SEND_WITH_IMM;

    begin(qp,
          (struct srd_send_wr){wr->wr_id, SRD_OP_SEND, .has_immediate = has_immediate,
                               .immediate = has_immediate ? wr->imm_data : 0},
          wr->send_flags);
    if (!current_if(qp, (has_immediate || wr->opcode == IBV_WR_SEND) && wr->num_sge >= 0))
        return qp->draft_error;
    set_address(&qp->verbs, wr->wr.ud.ah, wr->wr.ud.remote_qpn, wr->wr.ud.remote_qkey);
    if (!(wr->send_flags & IBV_SEND_INLINE))
        set_sges(&qp->verbs, (size_t)wr->num_sge, wr->sg_list);
    for (int i = 0; wr->send_flags & IBV_SEND_INLINE && i < wr->num_sge; i++) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        add_inline(qp, (const void *)(uintptr_t)wr->sg_list[i].addr, wr->sg_list[i].length);
    }
    return submit(qp);
}

static int post_send(struct ibv_qp *verbs, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
    struct qp *qp = (struct qp *)verbs;
    int error = 0;

    start(&qp->verbs);
    while (wr && !(error = post_one_send(qp, wr)))
        wr = wr->next;
    abandon(&qp->verbs);
    if (error)
        *bad_wr = wr;
    return error;
}

static int post_one_receive(struct qp *qp, const struct ibv_recv_wr *wr)
{
    uint32_t to_skip = qp->verbs.qp_base.qp_type == IBV_QPT_UD ? GRH_SIZE : 0;
    struct srd_sge sges[SRD_MAX_RECV_SGE];
    size_t count = 0;

    if (is_inherited(qp->verbs.qp_base.context))
        return INHERITED;
    if ((uint32_t)wr->num_sge > qp->cap.max_recv_sge)
        return EINVAL;
    for (int i = 0; i < wr->num_sge; i++) {
        const struct ibv_sge *sge = &wr->sg_list[i];
        uint32_t skipped = to_skip < sge->length ? to_skip : sge->length;

        to_skip -= skipped;
        if (sge->length > skipped)
            sges[count++] = (struct srd_sge){sge->addr + skipped, sge->length - skipped, sge->lkey};
    }
    return srd_post_recv(qp->own, wr->wr_id, sges, count);
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
    int cancelling = defer_cancelling();
    int error = 0;

    while (wr && !(error = post_one_receive((struct qp *)qp, wr)))
        wr = wr->next;
    restore_cancelling(cancelling);
    if (error)
        *bad_wr = wr;
    return error;
}

void post_offer(struct verbs_context *context)
{
    context->context.ops.post_send = post_send;
    context->context.ops.post_recv = post_recv;
}
