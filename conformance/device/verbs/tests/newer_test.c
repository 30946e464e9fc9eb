/* What later versions of rdma-core have added, and callers whose structs are of another size. */
#include "../buffers.h"
#include "../efa.h"
#include "fixture.h"

/* The libraries at hand may lack them. */
#pragma weak region_register
#pragma weak buffer_allocate
#pragma weak buffer_free
#pragma weak buffer_export
#pragma weak buffer_register
#pragma weak efadv_query_mr
#pragma weak efadv_get_max_sq_depth
#pragma weak efadv_get_max_rq_depth

Test(newer, an_answer_fills_the_callers_size_exactly)
{
    union {
        struct efa_device_attr device;
        struct efa_ah_attr ah;
        uint8_t bytes[64];
    } room;
    const uint32_t older = offsetof(struct efa_device_attr, capabilities);

    pair_open(IBV_QPT_DRIVER);
    memset(&room, 0xFF, sizeof room);
    EQUAL(efadv_query_device(here.context, &room.device, 8), EINVAL);
    EQUAL(efadv_query_ah(here.ah, &room.ah, 8), EINVAL);
    EQUAL(efadv_query_mr(here.mr, &room, 8), EINVAL);
    OK(efadv_query_device(here.context, &room.device, older));
    EQUAL(room.device.inline_size, MAX_INLINE);
    EQUAL(room.bytes[older], 0xFF);
    OK(efadv_query_device(here.context, &room.device, sizeof room - 1));
    EQUAL(room.bytes[sizeof room - 2], 0);
    EQUAL(room.bytes[sizeof room - 1], 0xFF);
    OK(efadv_query_mr(here.mr, &room, 16));
    OK(memcmp(room.bytes, (uint8_t[16]){0}, 16));
    pair_close();
}

Test(newer, a_longer_request_may_add_only_zeros)
{
    struct {
        struct efa_qp_init_attr known;
        uint64_t later;
    } qp = {.later = 1};
    struct {
        struct efa_cq_init_attr known;
        uint64_t later;
    } cq = {.later = 1};
    struct ibv_cq_init_attr_ex plain = {.cqe = 1};

    end_open(&here, 0, IBV_QPT_DRIVER);
    struct ibv_qp_init_attr_ex wish = qp_wish(&here, IBV_QPT_DRIVER);

    REFUSED(efadv_create_qp_ex(here.context, &wish, &qp.known, sizeof qp), EINVAL);
    REFUSED(efadv_create_cq(here.context, &plain, &cq.known, sizeof cq), EINVAL);
    qp.later = 0;
    cq.later = 0;
    REFUSED(efadv_create_qp_ex(here.context, &wish, &qp.known, 8), EINVAL);
    REFUSED(efadv_create_cq(here.context, &plain, &cq.known, 8), EINVAL);
    end_replace_qp(&here, efadv_create_qp_ex(here.context, &wish, &qp.known, sizeof qp));
    OK(ibv_destroy_cq((void *)efadv_create_cq(here.context, &plain, &cq.known, sizeof cq)));
    qp.known.flags = 1 << 15;
    cq.known.wc_flags = 1 << 15;
    REFUSED(efadv_create_qp_ex(here.context, &wish, &qp.known, sizeof qp), EOPNOTSUPP);
    REFUSED(efadv_create_cq(here.context, &plain, &cq.known, sizeof cq), EOPNOTSUPP);

    struct efa_sq_depth_attr sq = {.max_send_sge = 2, .max_inline_data = MAX_INLINE};
    struct efa_rq_depth_attr rq = {.max_recv_sge = 3};

    EQUAL(efadv_get_max_sq_depth(here.context, &sq, sizeof sq), 4096);
    EQUAL(efadv_get_max_rq_depth(here.context, &rq, sizeof rq), 32768 / 3);
    sq.max_send_sge++;
    rq.max_recv_sge++;
    EQUAL(efadv_get_max_sq_depth(here.context, &sq, sizeof sq), -EINVAL);
    EQUAL(efadv_get_max_rq_depth(here.context, &rq, sizeof rq), -EINVAL);
    end_close(&here);
}

Test(newer, a_buffer_is_registered_within_its_bounds_and_its_domain)
{
    struct buffer *buffer;

    pair_open(IBV_QPT_DRIVER);
    uint8_t *bytes = buffer_allocate(there.pd, 100, &buffer);
    struct ibv_mr *mr = buffer_register(there.pd, buffer, bytes + 10, 90, ALL_ACCESS);
    struct ibv_sge sge = {(uintptr_t)bytes + 10, 90, mr->lkey};
    struct ibv_recv_wr *bad;

    EQUAL((uintptr_t)bytes % 4096, 0);
    OK(ibv_post_recv(there.qp, &(struct ibv_recv_wr){.sg_list = &sge, .num_sge = 1}, &bad));
    OK(post_send(&here, 1, 90));
    SUCCEEDS(&there);
    OK(memcmp(bytes + 10, here.buffer, 90));
    REFUSED(buffer_register(there.pd, buffer, bytes + 10, 91, 0), EINVAL);
    REFUSED(buffer_register(there.pd, buffer, there.buffer, 1, 0), EINVAL);
    REFUSED(buffer_register(here.pd, buffer, bytes, 1, 0), EINVAL);
    FAILS(buffer_export(buffer), ENODATA);
    OK(ibv_dereg_mr(mr));
    buffer_free(buffer);
    pair_close();
}

Test(newer, an_extended_registration_takes_an_address_and_no_file)
{
    end_open(&here, 0, IBV_QPT_DRIVER);
    struct region_attr attr = {100, ALL_ACCESS, REGION_HAS_ADDRESS, .address = here.buffer};

    OK(ibv_dereg_mr(region_register(here.pd, &attr)));
    attr.mask = REGION_HAS_IOVA;
    REFUSED(region_register(here.pd, &attr), EINVAL);
    attr.mask = REGION_HAS_IOVA | REGION_HAS_FILE | REGION_HAS_FILE_OFFSET;
    REFUSED(region_register(here.pd, &attr), EOPNOTSUPP);
    end_close(&here);
}

static void become_unsolicited(struct end *end)
{
    struct ibv_qp_init_attr_ex wish = qp_wish(end, IBV_QPT_DRIVER);
    struct efa_qp_init_attr efa = {.flags = EFA_QP_UNSOLICITED};

    end_replace_qp(end, efadv_create_qp_ex(end->context, &wish, &efa, sizeof efa));
    qp_start(end->qp, RNR_FOREVER);
}

static void write_with_immediate(void)
{
    ibv_wr_start(here.qp_ex);
    ibv_wr_rdma_write_imm(next_wr(&here, 1), there.mr->rkey, (uintptr_t)there.buffer, 5);
    ibv_wr_set_sge(here.qp_ex, here.mr->lkey, (uintptr_t)here.buffer, 100);
    address_wr(&here);
    OK(ibv_wr_complete(here.qp_ex));
}

Test(newer, an_unsolicited_write_needs_no_receive_if_both_agree)
{
    pair_open(IBV_QPT_DRIVER);
    struct efa_cq *efa = efadv_cq_from_ibv_cq_ex(there.cq_ex);

    become_unsolicited(&here);
    write_with_immediate();
    COMPLETES(&here, IBV_WC_REM_INV_REQ_ERR, 18);
    become_unsolicited(&there);
    write_with_immediate();
    SUCCEEDS(&here);
    while (ibv_start_poll(there.cq_ex, &(struct ibv_poll_cq_attr){0}) == ENOENT)
        sched_yield();
    HOLDS(efa->is_unsolicited(efa));
    EQUAL(there.cq_ex->wr_id, 0);
    EQUAL(ibv_wc_read_opcode(there.cq_ex), IBV_WC_RECV_RDMA_WITH_IMM);
    EQUAL(ibv_wc_read_imm_data(there.cq_ex), 5);
    ibv_end_poll(there.cq_ex);
    OK(memcmp(here.buffer, there.buffer, 100));
    pair_close();
}
