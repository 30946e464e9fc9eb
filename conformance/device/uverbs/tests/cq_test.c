/* Making and polling completion queues. */
#include "fixture.h"

#include <infiniband/efadv.h>

static void start_poll(struct end *end)
{
    int error;

    while ((error = ibv_start_poll(end->cq_ex, &(struct ibv_poll_cq_attr){0})) == ENOENT)
        sched_yield();
    OK(error);
}

Test(cq, needs_a_size_within_the_limit_and_known_attributes)
{
    struct ibv_cq_init_attr_ex unknown[] = {
        {1, .wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP},
        {1, .comp_mask = 1U << 31},
        {1, .comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS, .flags = IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN},
    };
    struct ibv_cq_init_attr_ex single = {32768, .comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS,
                                         .flags = IBV_CREATE_CQ_ATTR_SINGLE_THREADED};

    pair_open(IBV_QPT_DRIVER);
    REFUSED(ibv_create_cq(here.context, 0, NULL, NULL, 0), EINVAL);
    REFUSED(ibv_create_cq(here.context, -1, NULL, NULL, 0), EINVAL);
    REFUSED(ibv_create_cq(here.context, 32769, NULL, NULL, 0), EINVAL);
    REFUSED(ibv_create_cq(here.context, 1, NULL, NULL, here.context->num_comp_vectors), EINVAL);
    REFUSED(ibv_create_cq(here.context, 1, NULL, there.channel, 0), EINVAL);
    for (size_t i = 0; i < sizeof unknown / sizeof *unknown; i++)
        REFUSED(ibv_create_cq_ex(here.context, &unknown[i]), EOPNOTSUPP);
    struct ibv_cq *largest = ibv_cq_ex_to_cq(ibv_create_cq_ex(here.context, &single));

    EQUAL(largest->cqe, 32768);
    OK(ibv_destroy_cq(largest));
    pair_close();
}

Test(cq, a_plain_one_gives_only_its_queues_completions_and_no_more_than_asked)
{
    struct ibv_wc wcs[4];

    pair_open(IBV_QPT_DRIVER);
    struct ibv_cq *receives = ibv_create_cq(here.context, 5, &there, NULL, 0);
    struct ibv_qp_init_attr_ex wish = qp_wish(&here, IBV_QPT_DRIVER);

    EQUAL(receives->cqe, 8);
    HOLDS(receives->cq_context == &there && receives->context == here.context);
    wish.recv_cq = receives;
    end_replace_qp(&here, qp_create(&wish));
    qp_start(here.qp, RNR_FOREVER);
    for (uint64_t i = 0; i < 5; i++)
        OK(post_receive(&here, i, 1));
    OK(post_send(&here, 5, 1));
    OK(qp_move(here.qp, IBV_QPS_ERR));
    EQUAL(COMPLETES(&here, IBV_WC_WR_FLUSH_ERR, 1).wr_id, 5);
    /* The device has finished the flush once it answers another call. */
    OK(ibv_dealloc_pd(ibv_alloc_pd(here.context)));
    EQUAL(ibv_poll_cq(receives, 0, NULL), 0);
    EQUAL(ibv_poll_cq(receives, 3, wcs), 3);
    EQUAL(wcs[2].wr_id, 2);
    EQUAL(ibv_poll_cq(receives, 4, wcs), 2);
    EQUAL(wcs[1].wr_id, 4);
    EQUAL(ibv_poll_cq(here.cq, 4, wcs), 0);
    OK(ibv_destroy_qp(here.qp));
    here.qp = NULL;
    OK(ibv_destroy_cq(receives));
    pair_close();
}

Test(cq, an_extended_one_has_a_reader_for_each_field)
{
    struct efadv_ah_attr ah;

    pair_open(IBV_QPT_DRIVER);
    struct ibv_cq_ex *cq = there.cq_ex;
    struct ibv_sge sge = part(&here, 0, 100);
    struct ibv_send_wr wr = send_wr(&here, 1, &sge, 1);

    EQUAL(ibv_start_poll(cq, &(struct ibv_poll_cq_attr){0}), ENOENT);
    EQUAL(ibv_start_poll(cq, &(struct ibv_poll_cq_attr){1}), EINVAL);
    wr.opcode = IBV_WR_SEND_WITH_IMM;
    wr.imm_data = 0x01020304;
    OK(efadv_query_ah(there.ah, &ah, sizeof ah));
    OK(post_receive(&there, 2, 200));
    OK(post(&here, wr));
    start_poll(&there);
    EQUAL(cq->wr_id, 2);
    EQUAL(cq->status, IBV_WC_SUCCESS);
    EQUAL(ibv_wc_read_opcode(cq), IBV_WC_RECV);
    EQUAL(ibv_wc_read_byte_len(cq), 100);
    EQUAL(ibv_wc_read_wc_flags(cq), IBV_WC_WITH_IMM);
    EQUAL(ibv_wc_read_imm_data(cq), 0x01020304);
    EQUAL(ibv_wc_read_qp_num(cq), there.qp->qp_num);
    EQUAL(ibv_wc_read_src_qp(cq), here.qp->qp_num);
    EQUAL(ibv_wc_read_slid(cq), ah.ahn);
    EQUAL(ibv_wc_read_sl(cq), 0);
    EQUAL(ibv_wc_read_dlid_path_bits(cq), 0);
    EQUAL(efadv_wc_read_sgid(efadv_cq_from_ibv_cq_ex(cq), &(union ibv_gid){0}), -ENOENT);
    EQUAL(ibv_next_poll(cq), ENOENT);
    OK(post_send(&there, 3, MAX_SEND + 1));
    while (ibv_next_poll(cq) == ENOENT)
        sched_yield();
    EQUAL(cq->wr_id, 3);
    EQUAL(cq->status, IBV_WC_LOC_LEN_ERR);
    EQUAL(ibv_wc_read_vendor_err(cq), 6);
    ibv_end_poll(cq);
    EQUAL(ibv_start_poll(cq, &(struct ibv_poll_cq_attr){0}), ENOENT);
    pair_close();
}

Test(cq, a_sender_without_an_ah_is_named_by_its_gid)
{
    union ibv_gid gid;

    pair_open(IBV_QPT_DRIVER);
    OK(ibv_destroy_ah(there.ah));
    there.ah = NULL;
    OK(post_receive(&there, 1, 1));
    OK(post_send(&here, 2, 1));
    start_poll(&there);
    EQUAL(ibv_wc_read_slid(there.cq_ex), NO_AH);
    OK(efadv_wc_read_sgid(efadv_cq_from_ibv_cq_ex(there.cq_ex), &gid));
    OK(memcmp(gid.raw, end_gid(&here).raw, sizeof gid));
    ibv_end_poll(there.cq_ex);
    pair_close();
}
