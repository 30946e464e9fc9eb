/* Changing and querying a queue pair. */
#include "objects.h"

enum {
    AT_INIT = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY,
    AT_RTS = IBV_QP_CUR_STATE | IBV_QP_QKEY,
    KNOWN = AT_INIT | AT_RTS | IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_EN_SQD_ASYNC_NOTIFY |
            IBV_QP_RNR_RETRY,
};

/* The attributes are those of an InfiniBand UD QP, and for SRD the RNR retry count. */
static bool is_allowed(const struct ibv_qp *qp, enum ibv_qp_state to, int mask)
{
    const struct {
        enum ibv_qp_state from;
        enum ibv_qp_state to;
        int required;
        int optional;
    } moves[] = {
        {IBV_QPS_RESET, IBV_QPS_INIT, AT_INIT, 0},
        {IBV_QPS_INIT, IBV_QPS_INIT, 0, AT_INIT},
        {IBV_QPS_INIT, IBV_QPS_RTR, 0, IBV_QP_PKEY_INDEX | IBV_QP_QKEY},
        {IBV_QPS_RTR, IBV_QPS_RTS, IBV_QP_SQ_PSN,
         AT_RTS | (qp->qp_type == IBV_QPT_DRIVER ? IBV_QP_RNR_RETRY : 0)},
        {IBV_QPS_RTS, IBV_QPS_RTS, 0, AT_RTS},
        {IBV_QPS_RTS, IBV_QPS_SQD, 0, IBV_QP_EN_SQD_ASYNC_NOTIFY},
        {IBV_QPS_SQD, IBV_QPS_RTS, 0, AT_RTS},
        {IBV_QPS_SQD, IBV_QPS_SQD, 0, IBV_QP_PKEY_INDEX | IBV_QP_QKEY},
    };

    mask &= ~IBV_QP_STATE;
    for (size_t i = 0; i < sizeof moves / sizeof *moves; i++) {
        if (moves[i].from == qp->state && moves[i].to == to)
            return (mask & ~moves[i].optional) == moves[i].required;
    }
    return mask == 0 && (to == IBV_QPS_RESET || (to == IBV_QPS_ERR && qp->state != IBV_QPS_RESET));
}

static int check(const struct ibv_qp *qp, const struct ibv_qp_attr *attr, enum ibv_qp_state to,
                 int mask)
{
    if (mask & ~KNOWN)
        return EOPNOTSUPP;
    if (!is_allowed(qp, to, mask) || (mask & IBV_QP_PORT && attr->port_num != ONLY_PORT) ||
        (mask & IBV_QP_CUR_STATE && attr->cur_qp_state != qp->state))
        return EINVAL;
    return mask & IBV_QP_PKEY_INDEX && attr->pkey_index != 0 ? EOPNOTSUPP : 0;
}

static int modify(struct qp *qp, const struct ibv_qp_attr *attr, int mask)
{
    static const enum srd_qp_state states[] = {
        [IBV_QPS_RESET] = SRD_QP_RESET, [IBV_QPS_INIT] = SRD_QP_INIT, [IBV_QPS_RTR] = SRD_QP_RTR,
        [IBV_QPS_RTS] = SRD_QP_RTS,     [IBV_QPS_SQD] = SRD_QP_SQD,   [IBV_QPS_ERR] = SRD_QP_ERROR,
    };
    struct ibv_qp *verbs = &qp->verbs.qp_base;
    enum ibv_qp_state to = mask & IBV_QP_STATE ? attr->qp_state : verbs->state;
    int error = check(verbs, attr, to, mask);

    if (!error && mask & IBV_QP_RNR_RETRY &&
        !(error = srd_qp_set_rnr_retry(qp->own, attr->rnr_retry)))
        qp->attr.rnr_retry = attr->rnr_retry;
    if (error)
        return error;
    if (mask & IBV_QP_QKEY)
        srd_qp_set_qkey(qp->own, qp->attr.qkey = attr->qkey);
    if (mask & IBV_QP_SQ_PSN)
        qp->attr.sq_psn = attr->sq_psn;
    error = to == verbs->state ? srd_client_status(context_of(verbs->context)->device)
                               : srd_qp_set_state(qp->own, states[to]);
    if (!error)
        verbs->state = to;
    return error;
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
    struct qp *own = (struct qp *)qp;

    if (is_inherited(qp->context))
        return outcome(INHERITED);
    pthread_mutex_lock(&own->sending);
    int error = modify(own, attr, attr_mask);

    pthread_mutex_unlock(&own->sending);
    return outcome(error);
}

int ibv_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask,
                 struct ibv_qp_init_attr *init_attr)
{
    const int known = IBV_QP_STATE | AT_INIT | IBV_QP_SQ_PSN | IBV_QP_CAP | IBV_QP_RNR_RETRY;
    struct qp *own = (struct qp *)qp;

    if (attr_mask & ~known || is_inherited(qp->context))
        return outcome(attr_mask & ~known ? EOPNOTSUPP : INHERITED);
    pthread_mutex_lock(&own->sending);
    *attr = own->attr;
    attr->qp_state = attr->cur_qp_state = qp->state;
    pthread_mutex_unlock(&own->sending);
    attr->cap = own->cap;
    *init_attr = (struct ibv_qp_init_attr){qp->qp_context, qp->send_cq, qp->recv_cq,     NULL,
                                           own->cap,       qp->qp_type, own->signals_all};
    return 0;
}

/* Packets are placed as they come. */
int ibv_query_qp_data_in_order(struct ibv_qp *qp, enum ibv_wr_opcode op, uint32_t flags)
{
    (void)qp;
    (void)op;
    (void)flags;
    return 0;
}
