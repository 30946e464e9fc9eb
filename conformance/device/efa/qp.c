/* Creates and destroys queue pairs. */
#include "commands.h"
#include "ring.h"

#include <string.h>

struct efa_qp *efa_qp_find(const struct efa_context *context, uint32_t handle)
{
    struct efa_qp *qp = handle < EFA_MAX_QPS ? context->card->qps[handle] : NULL;

    return qp && qp->pd->context == context ? qp : NULL;
}

static int check_support(const struct efa_card *card, const struct ib_uverbs_ex_create_qp *request,
                         const struct efa_qp_request *efa)
{
    uint16_t flags = efa_has(card, EFA_UNSOLICITED_RECEIVE) ? EFA_QP_UNSOLICITED : 0;
    bool is_srd =
        request->qp_type == IB_UVERBS_QPT_DRIVER && efa->driver_qp_type == EFA_QP_DRIVER_TYPE_SRD;
    /* Only later cards have the descriptors of 128 bytes. */
    bool is_wide =
        efa->sq_ring_size > (uint64_t)request->max_send_wr * sizeof(struct efa_send_descriptor);

    if ((!is_srd && request->qp_type != IB_UVERBS_QPT_UD) || request->is_srq ||
        request->create_flags || efa->flags & ~flags || is_wide)
        return EOPNOTSUPP;
    return request->comp_mask || efa->comp_mask ? EINVAL : 0;
}

static struct efa_queue describe_queue(struct efa_cq *cq, uint32_t depth, uint32_t max_sge,
                                       uint32_t ring_size, uint32_t entry_size)
{
    return (struct efa_queue){{.capacity = ring_size / entry_size, .entry_size = entry_size},
                              cq,
                              depth,
                              max_sge,
                              0,
                              NULL};
}

static bool is_valid_queue(const struct efa_queue *queue, uint32_t max_depth, uint32_t max_sge)
{
    return queue->cq && queue->max_sge <= max_sge && efa_ring_can_have(queue->ring.capacity) &&
           queue->depth <= queue->ring.capacity && queue->ring.capacity <= max_depth;
}

static bool is_valid(const struct efa_qp *qp)
{
    return qp->pd && qp->max_inline <= SRD_MAX_INLINE &&
           is_valid_queue(&qp->sends, SRD_MAX_SEND_DEPTH, SRD_MAX_SEND_SGE) &&
           is_valid_queue(&qp->receives, SRD_MAX_RECV_DEPTH, SRD_MAX_RECV_SGE);
}

/* A real card reuses a number at once, so a peer that restarts has its old one. libefa finds a QP
 * by its number modulo the limit, and a client of the device's own may have the first choice. */
static int create_in_engine(struct efa_qp *qp, unsigned handle)
{
    struct srd_qp_config config = {
        .send_cq = qp->sends.cq->cq,
        .recv_cq = qp->receives.cq->cq,
        .send_depth = qp->sends.depth,
        .recv_depth = qp->receives.depth,
        .unreliable = qp->is_unreliable,
        .unsolicited = qp->is_unsolicited,
        .context = qp,
    };
    int error = EEXIST;

    for (unsigned number = handle + 1; error == EEXIST && number <= UINT16_MAX;
         number += EFA_MAX_QPS) {
        qp->number = config.number = (uint16_t)number;
        error = srd_qp_create(qp->pd->pd, &config, &qp->trapped.qp);
    }
    return error ? ENOMEM : 0;
}

static void count_use(const struct efa_qp *qp, int change)
{
    uint32_t unsolicited = qp->is_unsolicited ? SRD_MAX_CQ_DEPTH + 1 : 0;

    qp->pd->users += (unsigned)change;
    qp->sends.cq->users += (unsigned)change;
    qp->receives.cq->users += (unsigned)change;
    qp->sends.cq->most_completions += (uint32_t)change * qp->sends.depth;
    qp->receives.cq->most_completions += (uint32_t)change * (qp->receives.depth + unsolicited);
}

static void free_qp(struct efa_qp *qp)
{
    efa_ring_close(&qp->sends.ring, qp->pd->context);
    efa_ring_close(&qp->receives.ring, qp->pd->context);
    g_free(qp->sends.completed_at);
    g_free(qp->receives.completed_at);
    g_free(qp);
}

static void respond(struct efa_call *call, const struct efa_qp *qp, unsigned handle)
{
    CORE_RESPONSE(call, ib_uverbs_create_qp_resp) = (struct ib_uverbs_create_qp_resp){
        .qp_handle = handle,
        .qpn = qp->number,
        .max_send_wr = qp->sends.depth,
        .max_recv_wr = qp->receives.depth,
        .max_send_sge = qp->sends.max_sge,
        .max_recv_sge = qp->receives.max_sge,
        .max_inline_data = qp->max_inline,
    };
    DRIVER_RESPONSE(call, efa_ibv_create_qp_resp) = (struct efa_ibv_create_qp_resp){
        .rq_mmap_key = efa_ring_entries_offset(&qp->receives.ring),
        .rq_mmap_size = efa_ring_entries_size(&qp->receives.ring),
        .rq_db_mmap_key = qp->receives.ring.offset,
        .sq_db_mmap_key = qp->sends.ring.offset,
        .llq_desc_mmap_key = efa_ring_entries_offset(&qp->sends.ring),
    };
}

static int add_qp(struct efa_call *call, const struct efa_qp *wanted)
{
    struct efa_card *card = call->context->card;
    unsigned handle = efa_free_handle(card->qps, EFA_MAX_QPS);
    struct efa_qp *qp = g_memdup2(wanted, sizeof *wanted);

    if (handle == EFA_MAX_QPS ||
        !efa_ring_open(&qp->sends.ring, call->context, RING_OF_SENDS, handle) ||
        !efa_ring_open(&qp->receives.ring, call->context, RING_OF_RECEIVES, handle) ||
        create_in_engine(qp, handle) != 0) {
        free_qp(qp);
        return ENOMEM;
    }
    qp->sends.completed_at = g_new0(uint32_t, qp->sends.ring.capacity);
    qp->receives.completed_at = g_new0(uint32_t, qp->receives.ring.capacity);
    qp->trapped.violation = &qp->violation;
    traps_add_qp(card->config.traps, &qp->trapped);
    count_use(qp, 1);
    card->qps[handle] = qp;
    card->qps_end = MAX(card->qps_end, handle + 1);
    respond(call, qp, handle);
    return 0;
}

static int create(struct efa_call *call, const struct ib_uverbs_ex_create_qp *request)
{
    const struct efa_qp_request *efa = DRIVER_REQUEST(call);
    const struct efa_context *context = call->context;
    const struct efa_qp wanted = {
        .pd = efa_pd_find(context, request->pd_handle),
        .sends = describe_queue(efa_cq_find(context, request->send_cq_handle), request->max_send_wr,
                                request->max_send_sge, efa->sq_ring_size,
                                sizeof(struct efa_send_descriptor)),
        .receives = describe_queue(efa_cq_find(context, request->recv_cq_handle),
                                   request->max_recv_wr, request->max_recv_sge, efa->rq_ring_size,
                                   sizeof(struct efa_receive_descriptor)),
        .is_unreliable = request->qp_type == IB_UVERBS_QPT_UD,
        .is_unsolicited = efa->flags & EFA_QP_UNSOLICITED,
        .max_inline = request->max_inline_data,
        .rnr_retry = SRD_RNR_FOREVER,
    };
    int error = is_valid(&wanted) ? check_support(context->card, request, efa) : EINVAL;

    return error ? error : add_qp(call, &wanted);
}

int efa_qp_create(struct efa_call *call)
{
    const struct ib_uverbs_create_qp *request = CORE_REQUEST(call);
    struct ib_uverbs_ex_create_qp extended = {0};

    /* The two have the same members, from `user_handle` to `reserved`. */
    memcpy(&extended, &request->user_handle, offsetof(struct ib_uverbs_ex_create_qp, comp_mask));
    return create(call, &extended);
}

int efa_qp_create_extended(struct efa_call *call)
{
    return create(call, CORE_REQUEST(call));
}

static void forget_held(struct efa_cq *cq, const struct efa_qp *qp)
{
    cq->held.qp_destroyed |= cq->held.qp_context == qp;
}

static void remove_qp(struct efa_context *context, uint32_t handle)
{
    struct efa_card *card = context->card;
    struct efa_qp *qp = card->qps[handle];

    if (!context->is_lost) {
        traps_remove_qp(card->config.traps, &qp->trapped);
        srd_qp_destroy(qp->trapped.qp);
    }
    forget_held(qp->sends.cq, qp);
    forget_held(qp->receives.cq, qp);
    count_use(qp, -1);
    g_clear_pointer(&card->qps[handle], free_qp);
    while (card->qps_end > 0 && !card->qps[card->qps_end - 1])
        card->qps_end--;
}

int efa_qp_destroy(struct efa_call *call)
{
    const struct ib_uverbs_destroy_qp *request = CORE_REQUEST(call);

    if (!efa_qp_find(call->context, request->qp_handle))
        return EINVAL;
    remove_qp(call->context, request->qp_handle);
    return 0;
}

void efa_qp_destroy_all(struct efa_context *context)
{
    for (uint32_t i = 0; i < EFA_MAX_QPS; i++) {
        if (efa_qp_find(context, i))
            remove_qp(context, i);
    }
}
