/* UD queue pairs. */
#include "fixture.h"

enum {
    GRH = sizeof(struct ibv_grh),
};

Test(ud, a_message_lands_after_the_room_for_a_routing_header)
{
    struct ibv_recv_wr *bad;

    pair_open(IBV_QPT_UD);
    OK(post_receive(&there, 1, GRH + MAX_SEND));
    OK(post_send(&here, 2, MAX_SEND));
    SUCCEEDS(&here);
    struct ibv_wc wc = SUCCEEDS(&there);

    EQUAL(wc.byte_len, GRH + MAX_SEND);
    EQUAL(wc.src_qp, here.qp->qp_num);
    OK(memcmp(there.buffer + GRH, here.buffer, MAX_SEND));

    struct ibv_sge split[] = {part(&there, 0, GRH - 10), part(&there, 10000, 10 + MAX_INLINE)};

    OK(ibv_post_recv(there.qp, &(struct ibv_recv_wr){3, NULL, split, 2}, &bad));
    ibv_wr_start(here.qp_ex);
    ibv_wr_send_imm(next_wr(&here, 4), 5);
    ibv_wr_set_inline_data(here.qp_ex, here.buffer, MAX_INLINE);
    address_wr(&here);
    OK(ibv_wr_complete(here.qp_ex));
    wc = SUCCEEDS(&there);
    EQUAL(wc.byte_len, GRH + MAX_INLINE);
    EQUAL(wc.imm_data, 5);
    OK(memcmp(there.buffer + 10010, here.buffer, MAX_INLINE));
    pair_close();
}

Test(ud, the_sender_does_not_learn_of_a_drop)
{
    pair_open(IBV_QPT_UD);
    struct ibv_send_wr wr = send_wr(&here, 1, NULL, 0);

    wr.wr.ud.remote_qkey = 0;
    OK(post(&here, wr));
    EQUAL(SUCCEEDS(&here).wr_id, 1);
    exchange(&here);
    pair_close();
}

Test(ud, has_no_rnr_retries)
{
    struct ibv_qp_attr attr = {IBV_QPS_INIT, .port_num = 1};

    pair_open(IBV_QPT_UD);
    OK(qp_move(here.qp, IBV_QPS_RESET));
    OK(ibv_modify_qp(here.qp, &attr, TO_INIT));
    OK(qp_move(here.qp, IBV_QPS_RTR));
    attr.qp_state = IBV_QPS_RTS;
    EQUAL(ibv_modify_qp(here.qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_RNR_RETRY), EINVAL);
    pair_close();
}
