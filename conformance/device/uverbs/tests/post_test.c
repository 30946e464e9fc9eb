/* ibv_post_send and ibv_post_recv. */
#include "fixture.h"

#include <endian.h>
#include <infiniband/efadv.h>

Test(post, a_send_arrives_whole_and_names_its_sender)
{
    const uint32_t sizes[] = {0, 1, MAX_INLINE + 1, MAX_SEND};
    struct efadv_ah_attr ah;

    pair_open(IBV_QPT_DRIVER);
    OK(efadv_query_ah(there.ah, &ah, sizeof ah));
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        uint8_t beyond = there.buffer[sizes[i]];

        OK(post_receive(&there, UINT64_MAX - i, UINT16_MAX));
        OK(post_send(&here, UINT64_MAX / 3 + i, sizes[i]));
        struct ibv_wc sent = SUCCEEDS(&here);
        struct ibv_wc received = SUCCEEDS(&there);

        EQUAL(sent.wr_id, UINT64_MAX / 3 + i);
        EQUAL(sent.opcode, IBV_WC_SEND);
        EQUAL(sent.qp_num, here.qp->qp_num);
        EQUAL(received.wr_id, UINT64_MAX - i);
        EQUAL(received.opcode, IBV_WC_RECV);
        EQUAL(received.byte_len, sizes[i]);
        EQUAL(received.qp_num, there.qp->qp_num);
        EQUAL(received.src_qp, here.qp->qp_num);
        EQUAL(received.slid, ah.ahn);
        EQUAL(received.wc_flags, 0);
        OK(memcmp(there.buffer, here.buffer, sizes[i]));
        EQUAL(there.buffer[sizes[i]], beyond);
    }
    pair_close();
}

Test(post, entries_gather_and_scatter_with_immediate_data)
{
    struct ibv_recv_wr *bad;

    pair_open(IBV_QPT_DRIVER);
    struct ibv_qp_init_attr_ex init_attr = qp_attributes(&there, IBV_QPT_DRIVER);

    init_attr.cap.max_recv_sge = 3;
    end_replace_qp(&there, qp_create(&init_attr));
    qp_start(there.qp, RNR_FOREVER);
    struct ibv_sge from[] = {part(&here, 500, 30), part(&here, 0, 70)};
    struct ibv_sge to[] = {part(&there, 900, 10), part(&there, 0, 20), part(&there, 300, 99)};
    struct ibv_send_wr wr = send_wr(&here, 2, from, 2);

    wr.opcode = IBV_WR_SEND_WITH_IMM;
    wr.imm_data = htobe32(0x01020304);
    OK(ibv_post_recv(there.qp, &(struct ibv_recv_wr){1, NULL, to, 3}, &bad));
    OK(post(&here, wr));
    struct ibv_wc wc = SUCCEEDS(&there);

    EQUAL(wc.byte_len, 100);
    EQUAL(wc.wc_flags, IBV_WC_WITH_IMM);
    EQUAL(be32toh(wc.imm_data), 0x01020304);
    OK(memcmp(there.buffer + 900, here.buffer + 500, 10));
    OK(memcmp(there.buffer, here.buffer + 510, 20));
    OK(memcmp(there.buffer + 300, here.buffer, 70));
    pair_close();
}

Test(post, inline_data_is_copied_at_once_and_needs_no_key)
{
    char text[] = "0123456789abcdefghijklmnopqrstuvw";
    const uintptr_t start = (uintptr_t)text;
    struct ibv_sge sges[] = {{start + 30, 2, 0}, {start, 10, 0}, {start + 10, 21, 0}};

    pair_open(IBV_QPT_DRIVER);
    struct ibv_send_wr wr = send_wr(&here, 1, sges, 3);

    wr.send_flags |= IBV_SEND_INLINE;
    EQUAL(post(&here, wr), EINVAL);
    sges[2].length--;
    OK(post(&here, wr));
    memset(text, 0, sizeof text);
    OK(post_receive(&there, 2, MAX_INLINE));
    EQUAL(SUCCEEDS(&there).byte_len, MAX_INLINE);
    OK(memcmp(there.buffer, "uv0123456789abcdefghijklmnopqrst", MAX_INLINE));
    pair_close();
}

Test(post, a_bad_wr_is_refused_and_sends_nothing)
{
    pair_open(IBV_QPT_DRIVER);
    struct ibv_sge sges[] = {part(&here, 0, 1), part(&here, 1, 1), part(&here, 2, 1)};
    const struct ibv_send_wr good = send_wr(&here, 1, sges, 1);
    struct ibv_send_wr bad[] = {good, good, good, good, good, good, good};

    bad[0].send_flags = 0;
    bad[1].send_flags |= IBV_SEND_FENCE;
    bad[2].send_flags |= IBV_SEND_SOLICITED;
    bad[3].opcode = IBV_WR_RDMA_WRITE;
    bad[4].opcode = IBV_WR_RDMA_READ;
    bad[5].opcode = IBV_WR_ATOMIC_FETCH_AND_ADD;
    bad[6].num_sge = 3;
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        cr_assert_eq(post(&here, bad[i]), EINVAL, "WR %zu", i);
    exchange(&here);

    struct ibv_qp_init_attr_ex init_attr = qp_attributes(&here, IBV_QPT_DRIVER);

    init_attr.sq_sig_all = 1;
    end_replace_qp(&here, qp_create(&init_attr));
    qp_start(here.qp, RNR_FOREVER);
    OK(post_receive(&there, 2, 1));
    OK(post(&here, bad[0]));
    EQUAL(SUCCEEDS(&here).wr_id, 1);
    pair_close();
}

Test(post, a_list_is_posted_up_to_its_first_bad_wr)
{
    struct ibv_send_wr *bad_send = NULL;
    struct ibv_recv_wr *bad_receive = NULL;

    pair_open(IBV_QPT_DRIVER);
    struct ibv_sge sges[3] = {part(&there, 0, 1)};
    struct ibv_send_wr sends[] = {send_wr(&here, 1, NULL, 0), send_wr(&here, 2, NULL, 0),
                                  send_wr(&here, 3, NULL, 0)};
    struct ibv_recv_wr receives[] = {
        {4, &receives[1], sges, 1}, {5, &receives[2], sges, 3}, {6, NULL, sges, 1}};

    sends[0].next = &sends[1];
    sends[1].next = &sends[2];
    sends[1].send_flags = 0;
    EQUAL(ibv_post_recv(there.qp, receives, &bad_receive), EINVAL);
    EQUAL(ibv_post_send(here.qp, sends, &bad_send), EINVAL);
    HOLDS(bad_receive == &receives[1] && bad_send == &sends[1]);
    EQUAL(SUCCEEDS(&here).wr_id, 1);
    EQUAL(SUCCEEDS(&there).wr_id, 4);
    exchange(&here);
    pair_close();
}

Test(post, a_place_in_a_queue_is_free_once_its_completion_is_polled)
{
    pair_open(IBV_QPT_DRIVER);
    for (uint64_t i = 0; i < DEPTH; i++)
        OK(post_receive(&there, i, 1));
    for (uint64_t i = 0; i < DEPTH; i++)
        OK(post_send(&here, i, 1));
    EQUAL(post_receive(&there, DEPTH, 1), ENOMEM);
    for (uint64_t i = 0; i < DEPTH; i++)
        EQUAL(SUCCEEDS(&there).wr_id, i);
    EQUAL(post_send(&here, DEPTH, 1), ENOMEM);
    SUCCEEDS(&here);
    OK(post_receive(&there, DEPTH, 1));
    OK(post_send(&here, DEPTH, 1));
    EQUAL(post_send(&here, DEPTH, 1), ENOMEM);
    pair_close();
}
