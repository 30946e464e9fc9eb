/* Changes and queries a queue pair's state, by InfiniBand's rules for UD. */
#include "commands.h"
#include "ring.h"

enum {
    PKEY_PORT_AND_QKEY = EFA_ATTR_PKEY_INDEX | EFA_ATTR_PORT | EFA_ATTR_QKEY,
    IN_SERVICE = EFA_ATTR_CURRENT_STATE | EFA_ATTR_QKEY,
    COMMON = EFA_ATTR_STATE | PKEY_PORT_AND_QKEY | EFA_ATTR_SQ_PSN | EFA_ATTR_RNR_RETRY,
    CHANGEABLE = COMMON | EFA_ATTR_CURRENT_STATE | EFA_ATTR_SQD_NOTIFY,
    READABLE = COMMON | EFA_ATTR_CAPACITIES,
};

/* Apart from these, every state leads to RESET, and every other than RESET to ERR. */
static const struct transition {
    enum efa_qp_state from;
    enum efa_qp_state to;
    uint32_t required;
    uint32_t optional;
} transitions[] = {
    {EFA_RESET, EFA_INIT, PKEY_PORT_AND_QKEY, 0},
    {EFA_INIT, EFA_INIT, 0, PKEY_PORT_AND_QKEY},
    {EFA_INIT, EFA_RTR, 0, EFA_ATTR_PKEY_INDEX | EFA_ATTR_QKEY},
    {EFA_RTR, EFA_RTS, EFA_ATTR_SQ_PSN, IN_SERVICE | EFA_ATTR_RNR_RETRY},
    {EFA_RTS, EFA_RTS, 0, IN_SERVICE},
    {EFA_RTS, EFA_SQD, 0, EFA_ATTR_SQD_NOTIFY},
    {EFA_SQD, EFA_RTS, 0, IN_SERVICE},
    {EFA_SQD, EFA_SQD, 0, EFA_ATTR_PKEY_INDEX | EFA_ATTR_QKEY},
};

static bool is_allowed(enum efa_qp_state from, unsigned to, uint32_t attributes)
{
    if (to == EFA_RESET || (to == EFA_ERR && from != EFA_RESET))
        return attributes == 0;
    for (size_t i = 0; i < G_N_ELEMENTS(transitions); i++) {
        const struct transition *transition = &transitions[i];

        if (transition->from == from && transition->to == to)
            return (attributes & ~transition->optional) == transition->required;
    }
    return false;
}

static int check_request(const struct efa_qp *qp, const struct ib_uverbs_modify_qp *request,
                         unsigned to)
{
    uint32_t mask = request->attr_mask;

    if (mask & EFA_ATTR_PORT && request->port_num != EFA_ONLY_PORT)
        return EINVAL;
    if (mask & ~(uint32_t)CHANGEABLE)
        return EOPNOTSUPP;
    if (!is_allowed(qp->state, to, mask & ~(uint32_t)EFA_ATTR_STATE) ||
        (mask & EFA_ATTR_CURRENT_STATE && request->cur_qp_state != qp->state) ||
        (mask & EFA_ATTR_RNR_RETRY && (qp->is_unreliable || request->rnr_retry > SRD_RNR_FOREVER)))
        return EINVAL;
    return mask & EFA_ATTR_PKEY_INDEX && request->pkey_index != 0 ? EOPNOTSUPP : 0;
}

void efa_qp_flush(struct efa_qp *qp)
{
    traps_release_qp(qp->pd->context->card->config.traps, &qp->trapped);
    srd_qp_set_state(qp->trapped.qp, SRD_QP_ERROR);
    qp->state = EFA_ERR;
}

/* libefa forgets its WRs and counts from 0 again, so those that are flushed must not complete. */
static void reset(struct efa_qp *qp)
{
    efa_qp_flush(qp);
    qp->generation++;
    qp->violation = NULL;
    efa_ring_reset(&qp->sends.ring);
    efa_ring_reset(&qp->receives.ring);
}

static void set_state(struct efa_qp *qp, enum efa_qp_state state)
{
    static const enum srd_qp_state in_engine[EFA_STATES] = {
        [EFA_RESET] = SRD_QP_RESET, [EFA_INIT] = SRD_QP_INIT, [EFA_RTR] = SRD_QP_RTR,
        [EFA_RTS] = SRD_QP_RTS,     [EFA_SQD] = SRD_QP_SQD,   [EFA_ERR] = SRD_QP_ERROR,
    };

    if (state == EFA_RESET)
        reset(qp);
    if (state == EFA_ERR)
        efa_qp_flush(qp);
    srd_qp_set_state(qp->trapped.qp, in_engine[state]);
    qp->state = state;
}

int efa_qp_modify(struct efa_call *call)
{
    const struct ib_uverbs_modify_qp *request = CORE_REQUEST(call);
    struct efa_qp *qp = efa_qp_find(call->context, request->qp_handle);

    if (!qp)
        return EINVAL;
    unsigned to = request->attr_mask & EFA_ATTR_STATE ? request->qp_state : qp->state;
    int error = check_request(qp, request, to);

    if (error)
        return error;
    if (request->attr_mask & EFA_ATTR_QKEY)
        qp->qkey = request->qkey;
    if (request->attr_mask & EFA_ATTR_RNR_RETRY)
        qp->rnr_retry = request->rnr_retry;
    if (request->attr_mask & EFA_ATTR_SQ_PSN)
        qp->sq_psn = request->sq_psn;
    srd_qp_set_qkey(qp->trapped.qp, qp->qkey);
    srd_qp_set_rnr_retry(qp->trapped.qp, qp->rnr_retry);
    set_state(qp, (enum efa_qp_state)to);
    return 0;
}

int efa_qp_query(struct efa_call *call)
{
    const struct ib_uverbs_query_qp *request = CORE_REQUEST(call);
    const struct efa_qp *qp = efa_qp_find(call->context, request->qp_handle);

    if (!qp)
        return EINVAL;
    CORE_RESPONSE(call, ib_uverbs_query_qp_resp) = (struct ib_uverbs_query_qp_resp){
        .qp_state = (uint8_t)qp->state,
        .qkey = qp->qkey,
        .sq_psn = qp->sq_psn,
        .port_num = EFA_ONLY_PORT,
        .rnr_retry = qp->rnr_retry,
        .max_send_wr = qp->sends.depth,
        .max_recv_wr = qp->receives.depth,
        .max_send_sge = qp->sends.max_sge,
        .max_recv_sge = qp->receives.max_sge,
        .max_inline_data = qp->max_inline,
    };
    return request->attr_mask & ~(uint32_t)READABLE ? EOPNOTSUPP : 0;
}
