/* What current software asks of libefa, and an older rdma-core lacks. Its header may lack it too,
 * so the layouts are here. */
#include "fixture.h"

#include <dlfcn.h>
#include <infiniband/efadv.h>

enum {
    UNSOLICITED_WRITE_RECEIVE = 1,
    INLINE_WRITE = 2,
    WITH_PROCESSING_HINTS = 1,
    BURST_HINT = 1,
};

struct qp_attributes {
    uint64_t comp_mask;
    uint32_t driver_qp_type;
    uint16_t flags;
    uint8_t service_level;
    uint8_t reserved;
    uint64_t wr_flags;
};

struct efa_qp {
    uint64_t comp_mask;
    void (*set_processing_hints)(struct efa_qp *qp, uint32_t hints);
};

static struct ibv_qp *create(const struct end *end, struct qp_attributes attributes)
{
    struct ibv_qp_init_attr_ex init_attr = qp_attributes(end, IBV_QPT_DRIVER);

    return efadv_create_qp_ex(end->context, &init_attr, (void *)&attributes, sizeof attributes);
}

static void start_with(struct end *end, struct qp_attributes attributes)
{
    end_replace_qp(end, create(end, attributes));
    qp_start(end->qp, RNR_FOREVER);
}

Test(current, a_wr_may_have_processing_hints)
{
    struct efa_qp *(*efa_qp_of)(struct ibv_qp_ex *);

    NEEDS_LIBEFA_WITH(PROCESSING_HINTS);
    *(void **)&efa_qp_of = dlsym(RTLD_DEFAULT, "efadv_qp_from_ibv_qp_ex");
    pair_open(IBV_QPT_DRIVER);
    start_with(&here, (struct qp_attributes){.wr_flags = WITH_PROCESSING_HINTS});
    OK(post_receive(&there, 1, 100));
    ibv_wr_start(here.qp_ex);
    ibv_wr_send(next_wr(&here, 2));
    ibv_wr_set_sge(here.qp_ex, here.mr->lkey, (uintptr_t)here.buffer, 100);
    address_wr(&here);
    efa_qp_of(here.qp_ex)->set_processing_hints(efa_qp_of(here.qp_ex), BURST_HINT);
    OK(ibv_wr_complete(here.qp_ex));
    SUCCEEDS(&there);
    OK(memcmp(here.buffer, there.buffer, 100));
    pair_close();
}

Test(current, the_wide_descriptors_of_later_cards_are_refused)
{
    NEEDS_LIBEFA_WITH(INLINE_WRITES);
    end_open(&here, 0, IBV_QPT_DRIVER);
    REFUSED(create(&here, (struct qp_attributes){.flags = INLINE_WRITE}), EOPNOTSUPP);
    end_close(&here);
}

static void write_with_immediate(void)
{
    ibv_wr_start(here.qp_ex);
    ibv_wr_rdma_write_imm(next_wr(&here, 1), there.mr->rkey, (uintptr_t)there.buffer, 5);
    ibv_wr_set_sge(here.qp_ex, here.mr->lkey, (uintptr_t)here.buffer, 100);
    address_wr(&here);
    OK(ibv_wr_complete(here.qp_ex));
}

Test(current, an_unsolicited_write_needs_no_receive_if_both_agree)
{
    const struct qp_attributes unsolicited = {.flags = UNSOLICITED_WRITE_RECEIVE};

    NEEDS_LIBEFA_WITH(UNSOLICITED_WRITES);
    pair_open(IBV_QPT_DRIVER);
    start_with(&here, unsolicited);
    write_with_immediate();
    COMPLETES(&here,
              libefa_has(STATUS_FEATURE_MISMATCH) ? IBV_WC_REM_INV_REQ_ERR : IBV_WC_GENERAL_ERR,
              18);
    start_with(&there, unsolicited);
    write_with_immediate();
    SUCCEEDS(&here);
    struct ibv_wc wc = SUCCEEDS(&there);

    EQUAL(wc.wr_id, 0);
    EQUAL(wc.opcode, IBV_WC_RECV_RDMA_WITH_IMM);
    EQUAL(wc.imm_data, 5);
    OK(memcmp(here.buffer, there.buffer, 100));
    pair_close();
}
