#include "verbs_ends.h"

#include <errno.h>

static struct endpoint {
    struct ibv_cq *cq;
    struct ibv_mr *mr;
    struct ibv_qp *qp;
} ends[ENDS];

void verbs_require(int error, const char *what)
{
    errno = error;
    sample_require(!error, what);
}

static struct ibv_sge sge_of(const struct transfer *transfer, enum end end, uint32_t number)
{
    return (struct ibv_sge){(uintptr_t)transfer_slot(transfer, end, number),
                            transfer_length(transfer, number), ends[end].mr->lkey};
}

static void post_receives(const struct transfer *transfer)
{
    for (uint32_t number = 0; number < transfer->count; number++) {
        struct ibv_sge sge = sge_of(transfer, RECEIVER, number);
        struct ibv_recv_wr wr = {.wr_id = number, .sg_list = &sge, .num_sge = 1};
        struct ibv_recv_wr *refused;

        verbs_require(ibv_post_recv(ends[RECEIVER].qp, &wr, &refused), "ibv_post_recv");
    }
}

static struct ibv_cq *open_cq(struct transfer *transfer, enum end end, struct ibv_context *device)
{
    struct ibv_comp_channel *channel = ibv_create_comp_channel(device);

    sample_require(channel, "ibv_create_comp_channel");
    struct ibv_cq *cq = ibv_create_cq(device, (int)transfer->count, NULL, channel, 0);

    sample_require(cq, "ibv_create_cq");
    verbs_require(ibv_req_notify_cq(cq, 0), "ibv_req_notify_cq");
    transfer->watches[end] = (struct pollfd){.fd = channel->fd, .events = POLLIN};
    return cq;
}

struct ibv_qp *verbs_open_end(struct transfer *transfer, enum end end, struct ibv_context *device)
{
    struct endpoint *self = &ends[end];
    struct ibv_pd *pd = ibv_alloc_pd(device);
    struct ibv_qp_init_attr wanted = {
        .cap = {transfer->count, transfer->count, 1, 1, 0}, .qp_type = IBV_QPT_RC, .sq_sig_all = 1};
    struct ibv_qp_attr init = {.qp_state = IBV_QPS_INIT, .port_num = 1};

    sample_require(pd, "ibv_alloc_pd");
    self->mr = ibv_reg_mr(pd, transfer->buffers[end], (size_t)transfer->count * transfer->size,
                          IBV_ACCESS_LOCAL_WRITE);
    sample_require(self->mr, "ibv_reg_mr");
    wanted.send_cq = wanted.recv_cq = self->cq = open_cq(transfer, end, device);
    self->qp = ibv_create_qp(pd, &wanted);
    sample_require(self->qp, "ibv_create_qp");
    verbs_require(
        ibv_modify_qp(self->qp, &init,
                      IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS),
        "the state INIT");
    if (end == RECEIVER)
        post_receives(transfer);
    return self->qp;
}

void verbs_send(struct transfer *transfer, uint32_t number)
{
    struct ibv_sge sge = sge_of(transfer, SENDER, number);
    struct ibv_send_wr wr = {.sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_SEND};
    struct ibv_send_wr *refused;

    verbs_require(ibv_post_send(ends[SENDER].qp, &wr, &refused), "ibv_post_send");
}

static void work_end(struct transfer *transfer, enum end end)
{
    struct ibv_cq *cq = ends[end].cq;
    struct ibv_wc completion;
    void *context;

    if (transfer->watches[end].revents) {
        transfer->watches[end].revents = 0;
        sample_require(ibv_get_cq_event(cq->channel, &cq, &context) == 0, "ibv_get_cq_event");
        ibv_ack_cq_events(cq, 1);
        verbs_require(ibv_req_notify_cq(cq, 0), "ibv_req_notify_cq");
    }
    while (!transfer->has_given_up && ibv_poll_cq(cq, 1, &completion) > 0) {
        if (completion.status == IBV_WC_RETRY_EXC_ERR)
            transfer->has_given_up = true;
        else if (completion.status != IBV_WC_SUCCESS)
            sample_fail("a WR failed: %s", ibv_wc_status_str(completion.status));
        else if (end == RECEIVER)
            transfer_deliver(transfer, transfer_slot(transfer, end, (uint32_t)completion.wr_id),
                             completion.byte_len);
    }
}

uint64_t verbs_work(struct transfer *transfer)
{
    work_end(transfer, SENDER);
    work_end(transfer, RECEIVER);
    return NEVER;
}
