/* RDMA READ and WRITE. */
#include "fixture.h"

#include <endian.h>

enum {
    /* Many packets, and more than the low 16 bits of a length. */
    SIZE = 100000,
};

static void transfer(enum ibv_wr_opcode opcode, uint32_t rkey, size_t offset, uint32_t length)
{
    uint64_t address = (uintptr_t)there.buffer + offset;

    ibv_wr_start(here.qp_ex);
    if (opcode == IBV_WR_RDMA_READ)
        ibv_wr_rdma_read(next_wr(&here, 1), rkey, address);
    else if (opcode == IBV_WR_RDMA_WRITE)
        ibv_wr_rdma_write(next_wr(&here, 1), rkey, address);
    else
        ibv_wr_rdma_write_imm(next_wr(&here, 1), rkey, address, htobe32(0x01020304));
    ibv_wr_set_sge(here.qp_ex, here.mr->lkey, (uintptr_t)here.buffer, length);
    address_wr(&here);
    OK(ibv_wr_complete(here.qp_ex));
}

Test(rdma, a_read_has_no_completion_at_the_target)
{
    pair_open(IBV_QPT_DRIVER);
    transfer(IBV_WR_RDMA_READ, there.mr->rkey, 3, SIZE);
    EQUAL(SUCCEEDS(&here).opcode, IBV_WC_SEND); /* as rdma-core reports EFA's READs */
    OK(memcmp(here.buffer, there.buffer + 3, SIZE));
    exchange(&here);
    pair_close();
}

Test(rdma, a_write_has_no_completion_at_the_target)
{
    NEEDS_LIBEFA_WITH(RDMA_WRITES);
    pair_open(IBV_QPT_DRIVER);
    transfer(IBV_WR_RDMA_WRITE, there.mr->rkey, BUFFER_SIZE - SIZE, SIZE);
    EQUAL(SUCCEEDS(&here).opcode, IBV_WC_RDMA_WRITE);
    OK(memcmp(here.buffer, there.buffer + BUFFER_SIZE - SIZE, SIZE));
    exchange(&here);
    pair_close();
}

Test(rdma, a_write_with_immediate_data_uses_up_a_receive)
{
    NEEDS_LIBEFA_WITH(RDMA_WRITES);
    pair_open(IBV_QPT_DRIVER);
    uint8_t first = there.buffer[0];

    OK(post_receive(&there, 2, 1));
    transfer(IBV_WR_RDMA_WRITE_WITH_IMM, there.mr->rkey, 1, SIZE);
    struct ibv_wc wc = SUCCEEDS(&there);

    EQUAL(wc.wr_id, 2);
    EQUAL(wc.opcode, IBV_WC_RECV_RDMA_WITH_IMM);
    EQUAL(wc.byte_len, SIZE);
    EQUAL(wc.wc_flags, IBV_WC_WITH_IMM);
    EQUAL(be32toh(wc.imm_data), 0x01020304);
    OK(memcmp(here.buffer, there.buffer + 1, SIZE));
    EQUAL(there.buffer[0], first);
    EQUAL(SUCCEEDS(&here).opcode, IBV_WC_RDMA_WRITE);
    pair_close();
}

Test(rdma, needs_the_key_range_and_permission_and_an_ah_at_the_target)
{
    static uint8_t before[BUFFER_SIZE];

    NEEDS_LIBEFA_WITH(STATUSES_OF_RDMA);
    pair_open(IBV_QPT_DRIVER);
    struct ibv_mr *readable = ibv_reg_mr(there.pd, there.buffer, 100, IBV_ACCESS_REMOTE_READ);
    struct ibv_mr *writable =
        ibv_reg_mr(there.pd, there.buffer, 100, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
    uint32_t stale = writable->rkey;

    memcpy(before, there.buffer, BUFFER_SIZE);
    transfer(IBV_WR_RDMA_WRITE, readable->rkey, 0, 100);
    COMPLETES(&here, IBV_WC_REM_ACCESS_ERR, 7);
    transfer(IBV_WR_RDMA_READ, writable->rkey, 0, 100);
    COMPLETES(&here, IBV_WC_REM_ACCESS_ERR, 7);
    transfer(IBV_WR_RDMA_WRITE, writable->rkey, 1, 100);
    COMPLETES(&here, IBV_WC_REM_ACCESS_ERR, 7);
    OK(ibv_dereg_mr(readable));
    OK(ibv_dereg_mr(writable));
    transfer(IBV_WR_RDMA_WRITE, stale, 0, 100);
    COMPLETES(&here, IBV_WC_REM_ACCESS_ERR, 7);
    OK(ibv_destroy_ah(there.ah));
    transfer(IBV_WR_RDMA_WRITE, there.mr->rkey, 0, 100);
    COMPLETES(&here, IBV_WC_REM_OP_ERR, 14);
    OK(memcmp(before, there.buffer, BUFFER_SIZE));
    end_meet(&there, &here);
    transfer(IBV_WR_RDMA_WRITE, there.mr->rkey, 0, 100);
    SUCCEEDS(&here);
    OK(memcmp(here.buffer, there.buffer, 100));
    pair_close();
}
