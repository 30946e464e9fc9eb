/* What a card says of itself. */
#include "commands.h"
#include "events.h"

#include <endian.h>

enum {
    SEND_OVERHEAD = 9000 - SRD_MAX_SEND, /* what IPv4, UDP and SRD add to a SEND */
    MTU_CODE_OF_4096 = 5,                /* each code below it halves the size */
    LARGEST_MTU = 4096,
    FOUR_LANES = 2,
    EDR_SPEED = 32,
};

#define PAGE_SIZES UINT64_C(0xFFFFF000)

int efa_query_context(struct efa_call *call)
{
    call->returned = events_create();
    call->context->events = events_attach(call->returned);
    CORE_RESPONSE(call, ib_uverbs_get_context_resp).num_comp_vectors = EFA_COMPLETION_VECTORS;
    DRIVER_RESPONSE(call, efa_ibv_alloc_ucontext_resp) = (struct efa_ibv_alloc_ucontext_resp){
        .cmds_supp_udata_mask =
            EFA_USER_CMDS_SUPP_UDATA_QUERY_DEVICE | EFA_USER_CMDS_SUPP_UDATA_CREATE_AH,
        .sub_cqs_per_cq = 1,
        .inline_buf_size = SRD_MAX_INLINE,
        .max_llq_size = SRD_MAX_SEND_DEPTH * sizeof(struct efa_send_descriptor),
    };
    return call->context->events < 0 ? EMFILE : 0;
}

int efa_query_device(struct efa_call *call)
{
    const struct efa_card *card = call->context->card;

    CORE_RESPONSE(call, ib_uverbs_query_device_resp) = (struct ib_uverbs_query_device_resp){
        .node_guid = htobe64(UVERBS_FIRST_GUID + card->config.index),
        .max_mr_size = EFA_MAX_REGION_SIZE,
        .page_size_cap = PAGE_SIZES,
        .vendor_id = EFA_VENDOR,
        .vendor_part_id = efa_part(card),
        .hw_ver = efa_part(card),
        .max_qp = EFA_MAX_QPS,
        .max_qp_wr = SRD_MAX_SEND_DEPTH,
        .max_sge = SRD_MAX_SEND_SGE,
        .max_sge_rd = SRD_MAX_RDMA_SGE,
        .max_cq = EFA_MAX_CQS,
        .max_cqe = SRD_MAX_CQ_DEPTH,
        .max_mr = EFA_MAX_REGIONS,
        .max_pd = EFA_MAX_PDS,
        .max_ah = EFA_MAX_AHS,
        .max_pkeys = 1,
        .phys_port_cnt = 1,
    };
    return 0;
}

static uint32_t capabilities_of(const struct efa_card *card)
{
    return EFA_QUERY_DEVICE_CAPS_RNR_RETRY | EFA_QUERY_DEVICE_CAPS_CQ_NOTIFICATIONS |
           EFA_QUERY_DEVICE_CAPS_CQ_WITH_SGID |
           (efa_has(card, EFA_RDMA_READ) ? EFA_QUERY_DEVICE_CAPS_RDMA_READ : 0) |
           (efa_has(card, EFA_RDMA_WRITE) ? EFA_CAN_WRITE : 0) |
           (efa_has(card, EFA_UNSOLICITED_RECEIVE) ? EFA_CAN_BE_UNSOLICITED : 0);
}

int efa_query_device_extended(struct efa_call *call)
{
    const struct efa_card *card = call->context->card;
    bool has_rdma = efa_has(card, EFA_RDMA_READ) || efa_has(card, EFA_RDMA_WRITE);

    CORE_RESPONSE(call, ib_uverbs_ex_query_device_resp).response_length =
        MIN(call->command.response_size, sizeof(struct ib_uverbs_ex_query_device_resp));
    DRIVER_RESPONSE(call, efa_ibv_ex_query_device_resp) = (struct efa_ibv_ex_query_device_resp){
        .max_sq_wr = SRD_MAX_SEND_DEPTH,
        .max_rq_wr = SRD_MAX_RECV_DEPTH,
        .max_sq_sge = SRD_MAX_SEND_SGE,
        .max_rq_sge = SRD_MAX_RECV_SGE,
        .max_rdma_size = has_rdma ? SRD_MAX_RDMA : 0,
        .device_caps = capabilities_of(card),
    };
    return efa_query_device(call);
}

int efa_query_port(struct efa_call *call)
{
    const struct ib_uverbs_query_port *request = CORE_REQUEST(call);
    const struct efa_card *card = call->context->card;
    uint32_t room = MIN(card->config.mtu - SEND_OVERHEAD, SRD_MAX_SEND);
    bool is_down = card->is_port_down || call->context->is_lost;
    uint8_t mtu_code = MTU_CODE_OF_4096;

    for (uint32_t mtu = LARGEST_MTU; mtu > room; mtu /= 2)
        mtu_code--;
    CORE_RESPONSE(call, ib_uverbs_query_port_resp) = (struct ib_uverbs_query_port_resp){
        .state = is_down ? EFA_PORT_DOWN : EFA_PORT_ACTIVE,
        .phys_state = is_down ? EFA_PHYSICAL_DISABLED : EFA_PHYSICAL_LINK_UP,
        .max_mtu = mtu_code,
        .active_mtu = mtu_code,
        .max_msg_sz = room,
        .gid_tbl_len = 1,
        .pkey_tbl_len = 1,
        .lmc = 1,
        .max_vl_num = 1,
        .active_width = FOUR_LANES,
        .active_speed = EDR_SPEED,
    };
    return request->port_num == EFA_ONLY_PORT ? 0 : EINVAL;
}
