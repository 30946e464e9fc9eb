/* Changing and querying a queue pair. */
#include "fixture.h"

Test(states, each_move_needs_its_attributes_and_takes_no_others)
{
    struct ibv_qp_attr attr = {IBV_QPS_INIT, .port_num = 1};

    end_open(&here, 0, IBV_QPT_DRIVER);
    OK(qp_move(here.qp, IBV_QPS_RESET));
    EQUAL(qp_move(here.qp, IBV_QPS_RTR), EINVAL);
    EQUAL(qp_move(here.qp, IBV_QPS_ERR), EINVAL);
    EQUAL(qp_move(here.qp, IBV_QPS_UNKNOWN), EINVAL);
    EQUAL(ibv_modify_qp(here.qp, &attr, TO_INIT & ~IBV_QP_QKEY), EINVAL);
    EQUAL(ibv_modify_qp(here.qp, &attr, TO_INIT | IBV_QP_SQ_PSN), EINVAL);
    EQUAL(ibv_modify_qp(here.qp, &attr, TO_INIT | IBV_QP_ACCESS_FLAGS), EOPNOTSUPP);
    EQUAL(ibv_modify_qp(here.qp, &(struct ibv_qp_attr){IBV_QPS_INIT, .port_num = 2}, TO_INIT),
          EINVAL);
    attr.pkey_index = 1;
    EQUAL(ibv_modify_qp(here.qp, &attr, TO_INIT), EOPNOTSUPP);
    EQUAL(here.qp->state, IBV_QPS_RESET);
    attr.pkey_index = 0;
    OK(ibv_modify_qp(here.qp, &attr, TO_INIT));
    EQUAL(qp_move(here.qp, IBV_QPS_RTS), EINVAL);
    OK(qp_move(here.qp, IBV_QPS_RTR));
    EQUAL(qp_move(here.qp, IBV_QPS_RTR), EINVAL);
    EQUAL(qp_move(here.qp, IBV_QPS_RTS), EINVAL);
    attr = (struct ibv_qp_attr){IBV_QPS_RTS, .rnr_retry = RNR_FOREVER + 1};
    EQUAL(ibv_modify_qp(here.qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_RNR_RETRY), EINVAL);
    OK(ibv_modify_qp(here.qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN));
    attr.rnr_retry = 1;
    EQUAL(ibv_modify_qp(here.qp, &attr, IBV_QP_RNR_RETRY), EINVAL);
    EQUAL(qp_move(here.qp, IBV_QPS_SQE), EINVAL);
    OK(qp_move(here.qp, IBV_QPS_ERR));
    OK(qp_move(here.qp, IBV_QPS_ERR));
    EQUAL(qp_move(here.qp, IBV_QPS_RTS), EINVAL);
    end_close(&here);
}

Test(states, a_query_gives_what_was_set)
{
    const int mask = IBV_QP_STATE | IBV_QP_QKEY | IBV_QP_CAP | IBV_QP_RNR_RETRY | IBV_QP_PORT;
    struct ibv_qp_attr attr;
    struct ibv_qp_init_attr init;

    end_open(&here, 0, IBV_QPT_DRIVER);
    OK(ibv_query_qp(here.qp, &attr, mask, &init));
    EQUAL(attr.rnr_retry, RNR_FOREVER);
    OK(qp_move(here.qp, IBV_QPS_RESET));
    qp_start(here.qp, 3);
    OK(ibv_query_qp(here.qp, &attr, mask, &init));
    EQUAL(attr.qp_state, IBV_QPS_RTS);
    EQUAL(attr.qkey, qkey());
    EQUAL(attr.rnr_retry, 3);
    EQUAL(attr.port_num, 1);
    EQUAL(attr.cap.max_send_wr, DEPTH);
    EQUAL(init.cap.max_inline_data, MAX_INLINE);
    HOLDS(init.send_cq == here.cq && init.qp_type == IBV_QPT_DRIVER);
    EQUAL(ibv_query_qp(here.qp, &attr, IBV_QP_TIMEOUT, &init), EOPNOTSUPP);
    EQUAL(ibv_query_qp_data_in_order(here.qp, IBV_WR_SEND, 0), 0);
    end_close(&here);
}

Test(states, an_error_flushes_and_a_reset_makes_the_qp_usable_again)
{
    pair_open(IBV_QPT_DRIVER);
    OK(post_receive(&here, 1, 1));
    OK(qp_move(here.qp, IBV_QPS_ERR));
    EQUAL(COMPLETES(&here, IBV_WC_WR_FLUSH_ERR, 1).wr_id, 1);
    EQUAL(post_receive(&here, 2, 1), EINVAL);
    EQUAL(post_send(&here, 2, 1), EINVAL);
    OK(qp_move(here.qp, IBV_QPS_RESET));
    EQUAL(post_receive(&here, 2, 1), EINVAL);
    OK(ibv_modify_qp(here.qp, &(struct ibv_qp_attr){IBV_QPS_INIT, .port_num = 1}, TO_INIT));
    EQUAL(post_send(&here, 2, 1), EINVAL);
    OK(qp_move(here.qp, IBV_QPS_RESET));
    qp_start(here.qp, RNR_FOREVER);
    exchange(&here);
    exchange(&there);
    pair_close();
}

Test(states, a_reset_empties_a_full_queue_at_once_and_completes_nothing)
{
    pair_open(IBV_QPT_DRIVER);
    for (int round = 0; round < 3; round++) {
        for (uint64_t id = 0; id < DEPTH; id++)
            OK(post_receive(&here, id, 1));
        EQUAL(post_receive(&here, DEPTH, 1), ENOMEM);
        OK(qp_move(here.qp, IBV_QPS_RESET));
        qp_start(here.qp, RNR_FOREVER);
    }
    exchange(&there);
    pair_close();
}

Test(states, sqd_holds_new_sends_back)
{
    pair_open(IBV_QPT_DRIVER);
    OK(post_receive(&there, 1, 1));
    OK(qp_move(here.qp, IBV_QPS_SQD));
    OK(post_send(&here, 2, 1));
    exchange(&there);
    OK(qp_move(here.qp, IBV_QPS_RTS));
    EQUAL(SUCCEEDS(&there).wr_id, 1);
    EQUAL(SUCCEEDS(&here).wr_id, 2);
    pair_close();
}
