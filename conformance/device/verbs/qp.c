/* Making queue pairs. */
#include "objects.h"

char is_unreliable;

static int check_kind(const struct ibv_qp_init_attr_ex *attr, const struct efa_qp_init_attr *efa)
{
    const uint64_t sends = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM;
    const uint64_t rdma =
        IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM;
    const uint32_t known = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
    uint64_t wanted = attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS ? attr->send_ops_flags : 0;

    if (efa->driver_qp_type != EFA_DRIVER_SRD || efa->flags & ~EFA_QP_UNSOLICITED ||
        efa->wr_flags || attr->comp_mask & ~known ||
        wanted & ~(attr->qp_type == IBV_QPT_UD ? sends : sends | rdma))
        return EOPNOTSUPP;
    if (!(attr->comp_mask & IBV_QP_INIT_ATTR_PD) || !attr->send_cq || !attr->recv_cq || attr->srq)
        return EINVAL;
    return is_inherited(attr->pd->context) ? INHERITED : 0;
}

/* Each entry of a receive WR takes a place in the queue. */
static int fit(struct ibv_qp_cap *cap)
{
    uint32_t entries = cap->max_recv_sge > 0 ? cap->max_recv_sge : 1;

    if (cap->max_send_sge > SRD_MAX_SEND_SGE || cap->max_recv_sge > SRD_MAX_RECV_SGE ||
        cap->max_send_wr > SRD_MAX_SEND_DEPTH || cap->max_recv_wr > SRD_MAX_RECV_DEPTH / entries ||
        cap->max_inline_data > SRD_MAX_INLINE)
        return EINVAL;
    cap->max_send_wr = power_of_two_from(cap->max_send_wr);
    if (cap->max_recv_wr > 0)
        cap->max_recv_wr = power_of_two_from(cap->max_recv_wr * entries) / entries;
    return 0;
}

static void free_qp(struct qp *qp)
{
    free(qp->drafts);
    free(qp);
}

static struct ibv_qp *create(struct ibv_qp_init_attr_ex *attr, const struct efa_qp_init_attr *efa)
{
    int error = check_kind(attr, efa);
    struct qp *qp = error || (error = fit(&attr->cap)) ? refuse(error) : calloc(1, sizeof *qp);

    if (!qp)
        return NULL;
    struct srd_qp_config config = {
        .send_cq = ((struct cq *)attr->send_cq)->own,
        .recv_cq = ((struct cq *)attr->recv_cq)->own,
        .send_depth = attr->cap.max_send_wr,
        .recv_depth = attr->cap.max_recv_wr,
        .unreliable = attr->qp_type == IBV_QPT_UD,
        .unsolicited = efa->flags & EFA_QP_UNSOLICITED,
        .context = attr->qp_type == IBV_QPT_UD ? &is_unreliable : NULL,
    };

    qp->drafts = calloc(config.send_depth, sizeof *qp->drafts);
    error = qp->drafts ? srd_qp_create(((struct pd *)attr->pd)->own, &config, &qp->own) : ENOMEM;
    if (error) {
        free_qp(qp);
        return refuse(error);
    }
    qp->verbs.qp_base = (struct ibv_qp){
        .context = attr->pd->context,
        .qp_context = attr->qp_context,
        .pd = attr->pd,
        .send_cq = attr->send_cq,
        .recv_cq = attr->recv_cq,
        .qp_num = srd_qp_number(qp->own),
        .state = IBV_QPS_RESET,
        .qp_type = attr->qp_type,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .cond = PTHREAD_COND_INITIALIZER,
    };
    qp->cap = attr->cap;
    qp->signals_all = attr->sq_sig_all;
    qp->is_extended = attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
    qp->attr = (struct ibv_qp_attr){.port_num = ONLY_PORT, .rnr_retry = SRD_RNR_FOREVER};
    post_equip(qp);
    return &qp->verbs.qp_base;
}

static struct ibv_qp *create_plainly(struct ibv_pd *pd, struct ibv_qp_init_attr *attr,
                                     uint32_t driver_qp_type)
{
    struct ibv_qp_init_attr_ex extended = {attr->qp_context, attr->send_cq,       attr->recv_cq,
                                           attr->srq,        attr->cap,           attr->qp_type,
                                           attr->sq_sig_all, IBV_QP_INIT_ATTR_PD, .pd = pd};
    struct ibv_qp *qp =
        create(&extended, &(struct efa_qp_init_attr){.driver_qp_type = driver_qp_type});

    if (qp)
        attr->cap = extended.cap;
    return qp;
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
    return qp_init_attr->qp_type == IBV_QPT_UD ? create_plainly(pd, qp_init_attr, 0)
                                               : refuse(EOPNOTSUPP);
}

struct ibv_qp *efadv_create_driver_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr,
                                      uint32_t driver_qp_type)
{
    return attr->qp_type == IBV_QPT_DRIVER ? create_plainly(pd, attr, driver_qp_type)
                                           : refuse(EINVAL);
}

static struct ibv_qp *create_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
    (void)context;
    return attr->qp_type == IBV_QPT_UD ? create(attr, &(struct efa_qp_init_attr){0})
                                       : refuse(EOPNOTSUPP);
}

void qp_offer(struct verbs_context *context)
{
    context->create_qp_ex = create_ex;
}

struct ibv_qp *efadv_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
                                  struct efa_qp_init_attr *efa_attr, uint32_t size)
{
    const size_t least = END_OF(struct efa_qp_init_attr, driver_qp_type);
    struct efa_qp_init_attr own;

    (void)context;
    if (attr->qp_type != IBV_QPT_DRIVER ||
        sized_struct_read(&own, sizeof own, efa_attr, size, least) || own.comp_mask || own.reserved)
        return refuse(EINVAL);
    return create(attr, &own);
}

struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *qp)
{
    return ((struct qp *)qp)->is_extended ? &((struct qp *)qp)->verbs : NULL;
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
    if (!is_inherited(qp->context))
        srd_qp_destroy(((struct qp *)qp)->own);
    free_qp((struct qp *)qp);
    return 0;
}
