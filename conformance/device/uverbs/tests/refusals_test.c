/* Calls that are not supported. The real libibverbs would crash on these objects. */
#include "fixture.h"

Test(refusals, objects_that_efa_lacks_cannot_be_made)
{
    end_open(&here, 0, IBV_QPT_DRIVER);
    struct ibv_context *context = here.context;

    REFUSED(ibv_create_srq(here.pd, &(struct ibv_srq_init_attr){0}), EOPNOTSUPP);
    REFUSED(ibv_create_srq_ex(context, &(struct ibv_srq_init_attr_ex){0}), EOPNOTSUPP);
    REFUSED(ibv_alloc_mw(here.pd, IBV_MW_TYPE_1), EOPNOTSUPP);
    REFUSED(ibv_alloc_dm(context, &(struct ibv_alloc_dm_attr){0}), EOPNOTSUPP);
    REFUSED(ibv_alloc_td(context, &(struct ibv_td_init_attr){0}), EOPNOTSUPP);
    REFUSED(ibv_alloc_parent_domain(context, &(struct ibv_parent_domain_init_attr){.pd = here.pd}),
            EOPNOTSUPP);
    REFUSED(ibv_alloc_null_mr(here.pd), EOPNOTSUPP);
    REFUSED(ibv_open_xrcd(context, &(struct ibv_xrcd_init_attr){0}), EOPNOTSUPP);
    REFUSED(ibv_create_wq(context, &(struct ibv_wq_init_attr){0}), EOPNOTSUPP);
    REFUSED(ibv_create_flow(here.qp, &(struct ibv_flow_attr){0}), EOPNOTSUPP);
    REFUSED(ibv_reg_dmabuf_mr(here.pd, 0, 1, 0, -1, 0), EOPNOTSUPP);
    REFUSED(ibv_create_ah_from_wc(here.pd, &(struct ibv_wc){0}, &(struct ibv_grh){0}, 1),
            EOPNOTSUPP);
    REFUSED(ibv_import_device(context->cmd_fd), EOPNOTSUPP);
    REFUSED(ibv_import_pd(context, 0), EOPNOTSUPP);
    REFUSED(ibv_import_mr(here.pd, 0), EOPNOTSUPP);
    REFUSED(ibv_import_dm(context, 0), EOPNOTSUPP);
    end_close(&here);
}

Test(refusals, leave_their_objects_as_they_were)
{
    const union ibv_gid group = {{0xFF}};

    pair_open(IBV_QPT_UD);
    EQUAL(ibv_resize_cq(here.cq, 1024), EOPNOTSUPP);
    EQUAL(ibv_modify_cq(here.cq, &(struct ibv_modify_cq_attr){0}), EOPNOTSUPP);
    EQUAL(ibv_attach_mcast(here.qp, &group, 0), EOPNOTSUPP);
    EQUAL(ibv_detach_mcast(here.qp, &group, 0), EOPNOTSUPP);
    EQUAL(ibv_query_ece(here.qp, &(struct ibv_ece){0}), EOPNOTSUPP);
    EQUAL(ibv_set_ece(here.qp, &(struct ibv_ece){0}), EOPNOTSUPP);
    EQUAL(ibv_query_rt_values_ex(here.context, &(struct ibv_values_ex){0}), EOPNOTSUPP);
    EQUAL(ibv_advise_mr(here.pd, IBV_ADVISE_MR_ADVICE_PREFETCH, 0, NULL, 0), EOPNOTSUPP);
    FAILS(ibv_rereg_mr(here.mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, 0), EOPNOTSUPP);
    ibv_unimport_mr(here.mr);
    ibv_unimport_pd(here.pd);
    exchange(&here);
    pair_close();
}
