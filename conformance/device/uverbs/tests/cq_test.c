/* Making and polling completion queues. */
#include "fixture.h"

#include <infiniband/efadv.h>
#include <unistd.h>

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
    };

    pair_open(IBV_QPT_DRIVER);
    REFUSED(ibv_create_cq(here.context, -1, NULL, NULL, 0), EINVAL);
    REFUSED(ibv_create_cq(here.context, 32769, NULL, NULL, 0), EINVAL);
    REFUSED(ibv_create_cq(here.context, 1, NULL, NULL, here.context->num_comp_vectors), EINVAL);
    for (size_t i = 0; i < sizeof unknown / sizeof *unknown; i++)
        REFUSED(ibv_create_cq_ex(here.context, &unknown[i]), EOPNOTSUPP);
    struct ibv_cq *largest = ibv_create_cq(here.context, 32768, NULL, NULL, 0);

    EQUAL(largest->cqe, 32768);
    OK(ibv_destroy_cq(largest));
    pair_close();
}

Test(cq, a_plain_one_gives_only_its_queues_completions_and_no_more_than_asked)
{
    struct ibv_wc wcs[4];

    pair_open(IBV_QPT_DRIVER);
    struct ibv_cq *receives = ibv_create_cq(here.context, 5, &there, NULL, 0);
    struct ibv_qp_init_attr_ex init_attr = qp_attributes(&here, IBV_QPT_DRIVER);

    EQUAL(receives->cqe, 8);
    HOLDS(receives->cq_context == &there && receives->context == here.context);
    init_attr.recv_cq = receives;
    end_replace_qp(&here, qp_create(&init_attr));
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
    EQUAL(ibv_next_poll(cq), ENOENT);
    ibv_end_poll(cq);
    OK(post_send(&there, 3, MAX_SEND + 1));
    start_poll(&there);
    EQUAL(cq->wr_id, 3);
    EQUAL(cq->status, IBV_WC_LOC_LEN_ERR);
    EQUAL(ibv_wc_read_vendor_err(cq), 6);
    ibv_end_poll(cq);
    EQUAL(ibv_start_poll(cq, &(struct ibv_poll_cq_attr){0}), ENOENT);
    pair_close();
}

static struct ibv_cq_ex *receive_on(struct ibv_cq_ex *cq)
{
    struct ibv_qp_init_attr_ex init_attr = qp_attributes(&here, IBV_QPT_DRIVER);

    init_attr.recv_cq = ibv_cq_ex_to_cq(cq);
    end_replace_qp(&here, qp_create(&init_attr));
    qp_start(here.qp, RNR_FOREVER);
    return cq;
}

static struct ibv_cq_ex *use_a_small_cq(void)
{
    return receive_on(ibv_create_cq_ex(here.context, &(struct ibv_cq_init_attr_ex){.cqe = 4}));
}

static void close_with(struct ibv_cq_ex *cq)
{
    OK(ibv_destroy_qp(here.qp));
    here.qp = NULL;
    OK(ibv_destroy_cq(ibv_cq_ex_to_cq(cq)));
    pair_close();
}

Test(cq, a_sender_without_an_ah_is_named_by_its_gid)
{
    struct ibv_cq_init_attr_ex init_attr = {DEPTH, .wc_flags = IBV_WC_STANDARD_FLAGS};
    struct efadv_cq_init_attr efa = {.wc_flags = EFADV_WC_EX_WITH_SGID};
    union ibv_gid gid;

    end_open(&here, 0, IBV_QPT_DRIVER);
    end_open(&there, 1, IBV_QPT_DRIVER);
    end_meet(&there, &here);
    struct end receiver = {.cq_ex = efadv_create_cq(here.context, &init_attr, &efa, sizeof efa)};
    struct ibv_cq_ex *cq = receive_on(receiver.cq_ex);

    for (int is_known = 0; is_known <= 1; is_known++) {
        OK(post_receive(&here, 1, 1));
        OK(post_send(&there, 2, 1));
        start_poll(&receiver);
        EQUAL(ibv_wc_read_slid(cq) != NO_AH, is_known);
        EQUAL(efadv_wc_read_sgid(efadv_cq_from_ibv_cq_ex(cq), &gid), is_known ? -ENOENT : 0);
        OK(memcmp(gid.raw, end_gid(&there).raw, sizeof gid));
        ibv_end_poll(cq);
        if (!is_known)
            end_meet(&here, &there);
    }
    close_with(cq);
}

/* libefa does not tell the card of a poll that ends by finding nothing. */
Test(cq, a_small_one_that_is_polled_in_time_never_overflows)
{
    pair_open(IBV_QPT_DRIVER);
    struct end small = {.cq_ex = use_a_small_cq()};

    for (uint64_t id = 0; id < 200; id++) {
        OK(post_receive(&here, id, 1));
        OK(post_send(&there, 1, 1));
        SUCCEEDS(&there);
        start_poll(&small);
        EQUAL(small.cq_ex->wr_id, id);
        EQUAL(ibv_next_poll(small.cq_ex), ENOENT);
        ibv_end_poll(small.cq_ex);
    }
    close_with(small.cq_ex);
}

Test(cq, one_that_is_not_polled_overflows)
{
    struct ibv_wc wcs[5];

    pair_open(IBV_QPT_DRIVER);
    struct ibv_cq_ex *small = use_a_small_cq();

    for (uint64_t id = 0; id < 5; id++) {
        OK(post_receive(&here, id, 1));
        OK(post_send(&there, 1, 1));
        SUCCEEDS(&there);
    }
    for (int i = 0; i < 3; i++) {
        usleep(150000);
        OK(ibv_dealloc_pd(ibv_alloc_pd(here.context)));
    }
    EQUAL(ibv_poll_cq(ibv_cq_ex_to_cq(small), 5, wcs), 0);
    close_with(small);
}
