/* The ibv_wr calls. */
#include "fixture.h"

#include <endian.h>

static void add_send(uint64_t id)
{
    ibv_wr_send(next_wr(&here, id));
    address_wr(&here);
}

static struct ibv_wc deliver(void)
{
    OK(ibv_wr_complete(here.qp_ex));
    OK(post_receive(&there, 0, MAX_SEND));
    EQUAL(SUCCEEDS(&here).wr_id, 1);
    return SUCCEEDS(&there);
}

Test(batch, each_setter_gives_its_data)
{
    char text[] = "inline";

    pair_open(IBV_QPT_DRIVER);
    ibv_wr_start(here.qp_ex);
    add_send(1);
    ibv_wr_set_sge(here.qp_ex, here.mr->lkey, (uintptr_t)here.buffer + 7, 100);
    EQUAL(deliver().byte_len, 100);
    OK(memcmp(there.buffer, here.buffer + 7, 100));

    ibv_wr_start(here.qp_ex);
    add_send(1);
    ibv_wr_set_sge_list(here.qp_ex, 2, (struct ibv_sge[]){part(&here, 50, 9), part(&here, 0, 8)});
    EQUAL(deliver().byte_len, 17);
    OK(memcmp(there.buffer, here.buffer + 50, 9));
    OK(memcmp(there.buffer + 9, here.buffer, 8));

    ibv_wr_start(here.qp_ex);
    add_send(1);
    ibv_wr_set_inline_data_list(here.qp_ex, 3,
                                (struct ibv_data_buf[]){{text + 2, 4}, {NULL, 0}, {text, 2}});
    EQUAL(deliver().byte_len, 6);
    OK(memcmp(there.buffer, "linein", 6));

    ibv_wr_start(here.qp_ex);
    ibv_wr_send_imm(next_wr(&here, 1), htobe32(0x01020304));
    ibv_wr_set_inline_data(here.qp_ex, text, sizeof text);
    address_wr(&here);
    text[0] = '\0';
    struct ibv_wc wc = deliver();

    EQUAL(wc.wc_flags, IBV_WC_WITH_IMM);
    EQUAL(be32toh(wc.imm_data), 0x01020304);
    OK(memcmp(there.buffer, "inline", sizeof text));
    pair_close();
}

/* As on EFA, where only a list is held against max_send_sge. */
Test(batch, a_single_entry_needs_no_capacity)
{
    pair_open(IBV_QPT_DRIVER);
    struct ibv_qp_init_attr_ex init_attr = qp_attributes(&here, IBV_QPT_DRIVER);
    struct ibv_sge sge = part(&here, 0, 100);

    init_attr.cap.max_send_sge = 0;
    end_replace_qp(&here, qp_create(&init_attr));
    qp_start(here.qp, RNR_FOREVER);
    ibv_wr_start(here.qp_ex);
    add_send(2);
    ibv_wr_set_sge_list(here.qp_ex, 1, &sge);
    EQUAL(ibv_wr_complete(here.qp_ex), EINVAL);
    ibv_wr_start(here.qp_ex);
    add_send(1);
    ibv_wr_set_sge(here.qp_ex, sge.lkey, sge.addr, sge.length);
    EQUAL(deliver().byte_len, 100);
    pair_close();
}

static struct ibv_qp_ex *start_with_a_good_wr(void)
{
    ibv_wr_start(here.qp_ex);
    add_send(1);
    return next_wr(&here, 2);
}

Test(batch, one_bad_wr_or_an_abort_undoes_it_all)
{
    pair_open(IBV_QPT_DRIVER);
    struct ibv_qp_ex *qp = here.qp_ex;
    struct ibv_sge sges[] = {part(&here, 0, 1), part(&here, 1, 1), part(&here, 2, 1)};

    ibv_wr_abort(start_with_a_good_wr());

    start_with_a_good_wr()->wr_flags = 0;
    ibv_wr_send(qp);
    add_send(3);
    EQUAL(ibv_wr_complete(qp), EINVAL);

    ibv_wr_send(start_with_a_good_wr());
    ibv_wr_set_sge_list(qp, 3, sges);
    EQUAL(ibv_wr_complete(qp), EINVAL);

    ibv_wr_send(start_with_a_good_wr());
    ibv_wr_set_inline_data(qp, here.buffer, MAX_INLINE + 1);
    EQUAL(ibv_wr_complete(qp), EINVAL);

    ibv_wr_rdma_read(start_with_a_good_wr(), there.mr->rkey, (uintptr_t)there.buffer);
    ibv_wr_set_sge_list(qp, 2, sges);
    EQUAL(ibv_wr_complete(qp), EINVAL);

    ibv_wr_start(qp);
    OK(ibv_wr_complete(qp));
    exchange(&here);
    pair_close();
}

Test(batch, fills_the_queue_and_no_more)
{
    uint32_t seen = 0;

    pair_open(IBV_QPT_DRIVER);
    for (uint64_t count = DEPTH + 1; count >= DEPTH; count--) {
        ibv_wr_start(here.qp_ex);
        for (uint64_t i = 0; i < count; i++)
            add_send(i);
        EQUAL(ibv_wr_complete(here.qp_ex), count > DEPTH ? ENOMEM : 0);
    }
    for (int i = 0; i < DEPTH; i++)
        OK(post_receive(&there, 0, 1));
    for (int i = 0; i < DEPTH; i++) {
        seen |= 1U << SUCCEEDS(&here).wr_id;
        EQUAL(SUCCEEDS(&there).byte_len, 0);
    }
    EQUAL(seen, (1U << DEPTH) - 1);
    exchange(&here);
    pair_close();
}
