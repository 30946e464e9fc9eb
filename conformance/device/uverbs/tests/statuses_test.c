/* How WRs fail. The numbers are EFA's, which it gives as vendor_err. */
#include "fixture.h"

enum {
    BAD_ADDRESS = 7,
    UNKNOWN_PEER = 14,
    UNREACHABLE = 15,
    FEATURE_MISMATCH = 18,
};

static bool libefa_knows(uint32_t code)
{
    switch (code) {
    case BAD_ADDRESS:
    case UNKNOWN_PEER:
        return libefa_has(STATUSES_OF_RDMA);
    case UNREACHABLE:
        return libefa_has(STATUS_UNREACHABLE);
    case FEATURE_MISMATCH:
        return libefa_has(STATUS_FEATURE_MISMATCH);
    default:
        return true;
    }
}

Test(statuses, each_of_efas_has_its_counterpart_in_verbs)
{
    const enum ibv_wc_status expected[] = {
        [1] = IBV_WC_WR_FLUSH_ERR,       [2] = IBV_WC_LOC_QP_OP_ERR,
        [3] = IBV_WC_LOC_QP_OP_ERR,      [4] = IBV_WC_LOC_QP_OP_ERR,
        [5] = IBV_WC_LOC_PROT_ERR,       [6] = IBV_WC_LOC_LEN_ERR,
        [7] = IBV_WC_REM_ACCESS_ERR,     [8] = IBV_WC_REM_ABORT_ERR,
        [9] = IBV_WC_REM_INV_RD_REQ_ERR, [10] = IBV_WC_RNR_RETRY_EXC_ERR,
        [11] = IBV_WC_REM_INV_REQ_ERR,   [12] = IBV_WC_BAD_RESP_ERR,
        [13] = IBV_WC_RESP_TIMEOUT_ERR,  [14] = IBV_WC_REM_OP_ERR,
        [15] = IBV_WC_RESP_TIMEOUT_ERR,  [16] = IBV_WC_GENERAL_ERR,
        [17] = IBV_WC_GENERAL_ERR,       [18] = IBV_WC_REM_INV_REQ_ERR,
        [19] = IBV_WC_GENERAL_ERR,
    };

    pair_open(IBV_QPT_DRIVER);
    for (uint32_t code = 1; code < sizeof expected / sizeof *expected; code++) {
        OK(post_send(&here, code, SIZE_BEFORE_STATUSES + code));
        struct ibv_wc wc =
            COMPLETES(&here, libefa_knows(code) ? expected[code] : IBV_WC_GENERAL_ERR, code);

        EQUAL(wc.wr_id, code);
        EQUAL(wc.qp_num, here.qp->qp_num);
    }
    exchange(&here);
    pair_close();
}

Test(statuses, local_mistakes_fail_only_their_own_wr)
{
    pair_open(IBV_QPT_DRIVER);
    struct ibv_sge sge = part(&here, BUFFER_SIZE - 1, 2);
    struct ibv_send_wr wr = send_wr(&here, 1, &sge, 1);

    OK(post(&here, wr));
    COMPLETES(&here, IBV_WC_LOC_PROT_ERR, 5);
    sge = part(&here, 0, 2);
    sge.lkey = ~sge.lkey;
    OK(post(&here, wr));
    COMPLETES(&here, IBV_WC_LOC_PROT_ERR, 5);
    OK(post_send(&here, 1, MAX_SEND + 1));
    COMPLETES(&here, IBV_WC_LOC_LEN_ERR, 6);
    wr = send_wr(&here, 1, NULL, 0);
    wr.wr.ud.ah = there.ah;
    OK(post(&here, wr));
    COMPLETES(&here, IBV_WC_LOC_QP_OP_ERR, 4);
    ibv_wr_start(here.qp_ex);
    ibv_wr_send(next_wr(&here, 1));
    OK(ibv_wr_complete(here.qp_ex));
    COMPLETES(&here, IBV_WC_LOC_QP_OP_ERR, 4);
    exchange(&here);
    pair_close();
}

Test(statuses, a_rejection_tells_its_reason_and_spares_the_qp)
{
    pair_open(IBV_QPT_DRIVER);
    struct ibv_send_wr wr = send_wr(&here, 1, NULL, 0);

    wr.wr.ud.remote_qkey = 0;
    OK(post(&here, wr));
    COMPLETES(&here, IBV_WC_REM_INV_RD_REQ_ERR, 9);
    OK(post_receive(&there, 2, 10));
    OK(post_send(&here, 1, 11));
    COMPLETES(&here, IBV_WC_REM_INV_REQ_ERR, 11);
    COMPLETES(&there, IBV_WC_LOC_LEN_ERR, 6);
    OK(qp_move(there.qp, IBV_QPS_ERR));
    OK(post_send(&here, 1, 1));
    COMPLETES(&here, IBV_WC_REM_INV_RD_REQ_ERR, 9);
    struct ibv_qp_init_attr_ex init_attr = qp_attributes(&there, IBV_QPT_DRIVER);

    end_replace_qp(&there, qp_create(&init_attr));
    qp_start(there.qp, RNR_FOREVER);
    exchange(&here);
    pair_close();
}

Test(statuses, a_send_that_failed_for_rnr_is_never_delivered)
{
    pair_open(IBV_QPT_DRIVER);
    for (uint8_t retries = 0; retries <= 3; retries += 3) {
        OK(qp_move(here.qp, IBV_QPS_RESET));
        qp_start(here.qp, retries);
        OK(post_send(&here, 1, 1));
        COMPLETES(&here, IBV_WC_RNR_RETRY_EXC_ERR, 10);
        exchange(&here);
    }
    pair_close();
}

Test(statuses, destroying_an_ah_flushes_its_wrs)
{
    pair_open(IBV_QPT_DRIVER);
    OK(post_send(&here, 1, 1));
    OK(ibv_destroy_ah(here.ah));
    here.ah = NULL;
    EQUAL(COMPLETES(&here, IBV_WC_WR_FLUSH_ERR, 1).wr_id, 1);
    pair_close();
}
