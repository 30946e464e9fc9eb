/* Making and destroying queue pairs. */
#include "fixture.h"

#include <infiniband/efadv.h>

/* Gives errno. */
static int try_qp(struct ibv_qp_init_attr_ex *init_attr)
{
    struct ibv_qp *qp = qp_create(init_attr);

    return qp ? ibv_destroy_qp(qp) : errno;
}

#define TRY_WITH(type, member, value, error)                         \
    do {                                                             \
        struct ibv_qp_init_attr_ex one = qp_attributes(&here, type); \
        one.member = (value);                                        \
        EQUAL(try_qp(&one), error);                                  \
    } while (0)

Test(qp, capacities_are_rounded_up_and_limited)
{
    end_open(&here, 0, IBV_QPT_DRIVER);
    struct ibv_qp_init_attr_ex init_attr = qp_attributes(&here, IBV_QPT_DRIVER);

    init_attr.cap = (struct ibv_qp_cap){100, 100, 2, 3, MAX_INLINE};
    OK(try_qp(&init_attr));
    EQUAL(init_attr.cap.max_send_wr, 128);
    EQUAL(init_attr.cap.max_recv_wr, 512 / 3);
    init_attr.cap = (struct ibv_qp_cap){4096, 32768, 1, 1, 0};
    OK(try_qp(&init_attr));
    init_attr.cap = (struct ibv_qp_cap){.max_recv_sge = 1};
    OK(try_qp(&init_attr));
    TRY_WITH(IBV_QPT_DRIVER, cap.max_send_wr, 4097, EINVAL);
    TRY_WITH(IBV_QPT_DRIVER, cap.max_send_wr, UINT32_MAX, EINVAL);
    TRY_WITH(IBV_QPT_DRIVER, cap.max_recv_wr, 32768 / 2, 0);
    TRY_WITH(IBV_QPT_DRIVER, cap.max_recv_wr, 32768 / 2 + 1, EINVAL);
    TRY_WITH(IBV_QPT_DRIVER, cap.max_send_sge, 3, EINVAL);
    TRY_WITH(IBV_QPT_DRIVER, cap.max_recv_sge, 4, EINVAL);
    TRY_WITH(IBV_QPT_DRIVER, cap.max_inline_data, MAX_INLINE + 1, EINVAL);
    end_close(&here);
}

Test(qp, only_what_efa_has_can_be_asked_for)
{
    pair_open(IBV_QPT_DRIVER);
    TRY_WITH(IBV_QPT_UD, qp_type, IBV_QPT_RC, EOPNOTSUPP);
    TRY_WITH(IBV_QPT_UD, send_ops_flags, IBV_QP_EX_WITH_RDMA_READ, EOPNOTSUPP);
    TRY_WITH(IBV_QPT_DRIVER, send_ops_flags, IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP, EOPNOTSUPP);
    TRY_WITH(IBV_QPT_DRIVER, comp_mask, IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_XRCD, EOPNOTSUPP);
    TRY_WITH(IBV_QPT_DRIVER, comp_mask, IBV_QP_INIT_ATTR_SEND_OPS_FLAGS, EINVAL);
    TRY_WITH(IBV_QPT_DRIVER, send_cq, NULL, EINVAL);
    TRY_WITH(IBV_QPT_DRIVER, recv_cq, NULL, EINVAL);
    TRY_WITH(IBV_QPT_DRIVER, srq, &(struct ibv_srq){0}, EINVAL);
    pair_close();
}

Test(qp, the_plain_calls_make_srd_and_ud_qps_without_the_wr_interface)
{
    pair_open(IBV_QPT_DRIVER);
    struct ibv_qp_init_attr init_attr = {&here, here.cq, here.cq, .cap = {3, 3, 1, 1, 0}};

    init_attr.qp_type = IBV_QPT_DRIVER;
    REFUSED(ibv_create_qp(here.pd, &init_attr), EOPNOTSUPP);
    REFUSED(efadv_create_driver_qp(here.pd, &init_attr, 1), EOPNOTSUPP);
    end_replace_qp(&here, efadv_create_driver_qp(here.pd, &init_attr, EFADV_QP_DRIVER_TYPE_SRD));
    EQUAL(init_attr.cap.max_send_wr, 4);
    HOLDS(!here.qp_ex && here.qp->qp_context == &here);
    qp_start(here.qp, RNR_FOREVER);
    exchange(&here);
    init_attr.qp_type = IBV_QPT_UD;
    REFUSED(efadv_create_driver_qp(here.pd, &init_attr, EFADV_QP_DRIVER_TYPE_SRD), EINVAL);
    end_replace_qp(&here, ibv_create_qp(here.pd, &init_attr));
    HOLDS(!here.qp_ex && here.qp->qp_type == IBV_QPT_UD);
    pair_close();
}

Test(qp, a_destroyed_one_leaves_no_completion_and_takes_no_others_along)
{
    struct ibv_wc wc;

    pair_open(IBV_QPT_DRIVER);
    struct ibv_qp_init_attr_ex init_attr = qp_attributes(&here, IBV_QPT_DRIVER);
    struct end other = here;

    other.qp = qp_create(&init_attr);
    qp_start(other.qp, RNR_FOREVER);
    OK(post_receive(&here, 1, 1));
    OK(post_send(&here, 2, 1));
    OK(post_receive(&other, 3, 1));
    OK(ibv_destroy_qp(here.qp));
    here.qp = NULL;
    OK(qp_move(other.qp, IBV_QPS_ERR));
    wc = COMPLETES(&here, IBV_WC_WR_FLUSH_ERR, 1);
    EQUAL(wc.wr_id, 3);
    EQUAL(wc.qp_num, other.qp->qp_num);
    EQUAL(ibv_poll_cq(here.cq, 1, &wc), 0);
    OK(ibv_destroy_qp(other.qp));
    pair_close();
}

Test(qp, a_peer_that_restarts_has_its_old_number_and_may_have_a_new_qkey)
{
    end_open(&here, 0, IBV_QPT_DRIVER);
    end_open(&there, RESTARTED_DEVICE, IBV_QPT_DRIVER);
    end_meet(&here, &there);
    exchange(&here);
    uint32_t number = there.qp->qp_num;

    end_close(&there);
    end_open(&there, RESTARTED_DEVICE, IBV_QPT_DRIVER);
    EQUAL(there.qp->qp_num, number);
    exchange(&here);
    OK(ibv_modify_qp(there.qp, &(struct ibv_qp_attr){.qkey = qkey() + 1}, IBV_QP_QKEY));
    OK(post_send(&here, 1, 1));
    COMPLETES(&here, IBV_WC_REM_INV_RD_REQ_ERR, 9);
    pair_close();
}

Test(qp, a_receive_without_entries_is_lost)
{
    struct ibv_recv_wr *bad;

    pair_open(IBV_QPT_DRIVER);
    OK(qp_move(here.qp, IBV_QPS_RESET));
    qp_start(here.qp, 0);
    OK(ibv_post_recv(there.qp, &(struct ibv_recv_wr){.wr_id = 1}, &bad));
    OK(post_send(&here, 2, 0));
    COMPLETES(&here, IBV_WC_RNR_RETRY_EXC_ERR, 10);
    pair_close();
}
