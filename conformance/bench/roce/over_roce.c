/* RoCEv2, between the devices "sender" and "receiver". The timers are perftest's defaults. */
#include "verbs_ends.h"

#include "common/text.h"

#include <string.h>

enum {
    ACK_TIMEOUT = 14,   /* 67 ms */
    MIN_RNR_TIMER = 12, /* 0.64 ms */
    RNR_RETRY = 7,
    IPV4_GID_INDEX = 1,
    HOP_LIMIT = 64,
};

static struct ibv_context *open_device(const char *name)
{
    struct ibv_device **devices = ibv_get_device_list(NULL);
    struct ibv_context *device = NULL;

    for (size_t i = 0; devices && devices[i]; i++) {
        if (text_is(ibv_get_device_name(devices[i]), name))
            device = ibv_open_device(devices[i]);
    }
    if (!device)
        sample_fail("cannot open the RDMA device '%s'", name);
    ibv_free_device_list(devices);
    return device;
}

static void connect_qp(const struct transfer *transfer, struct ibv_qp *const *qps, enum end end)
{
    const struct in_addr *other = &transfer->addresses[!end].sin_addr;
    struct ibv_qp_attr attributes = {
        .qp_state = IBV_QPS_RTR,
        .path_mtu = IBV_MTU_2048,
        .dest_qp_num = qps[!end]->qp_num,
        .min_rnr_timer = MIN_RNR_TIMER,
        .timeout = ACK_TIMEOUT,
        .retry_cnt = transfer->retry_count,
        .rnr_retry = RNR_RETRY,
        .ah_attr = {.is_global = 1, .port_num = 1},
    };

    attributes.ah_attr.grh = (struct ibv_global_route){
        .dgid.raw = {[10] = 0xFF, 0xFF}, .sgid_index = IPV4_GID_INDEX, .hop_limit = HOP_LIMIT};
    memcpy(attributes.ah_attr.grh.dgid.raw + 12, other, sizeof *other);
    verbs_require(ibv_modify_qp(qps[end], &attributes,
                                IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
                                    IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
                                    IBV_QP_MIN_RNR_TIMER),
                  "the state RTR");
    attributes.qp_state = IBV_QPS_RTS;
    verbs_require(ibv_modify_qp(qps[end], &attributes,
                                IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
                                    IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC),
                  "the state RTS");
}

static void open_roce(struct transfer *transfer)
{
    struct ibv_qp *qps[ENDS];

    qps[SENDER] = verbs_open_end(transfer, SENDER, open_device("sender"));
    qps[RECEIVER] = verbs_open_end(transfer, RECEIVER, open_device("receiver"));
    connect_qp(transfer, qps, SENDER);
    connect_qp(transfer, qps, RECEIVER);
}

const struct transport roce_transport = {"roce", open_roce, verbs_send, verbs_work};
