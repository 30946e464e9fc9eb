/* The binary interface of libefa, and those calls of libibverbs that its header may lack. Programs
 * may be built against a later <infiniband/efadv.h> than the one at hand, so the layouts are here.
 * Structs grow at the end, and each call is told the caller's size. */
#ifndef VERBS_EFA_H
#define VERBS_EFA_H

/* What these two declare is all that the library exports. */
#pragma GCC visibility push(default)
#include <infiniband/verbs.h>
#include <stdbool.h>

enum {
    EFA_CAN_READ = 1,
    EFA_CAN_RETRY_RNR = 2,
    EFA_CAN_GIVE_SGID = 4,
    EFA_CAN_WRITE = 8,
    EFA_CAN_BE_UNSOLICITED = 16,
    EFA_DRIVER_SRD = 0,
    EFA_QP_UNSOLICITED = 1,
    EFA_WC_SGID = 1,
    EFA_WC_UNSOLICITED = 2,
};

struct efa_device_attr {
    uint64_t comp_mask;
    uint32_t max_sq_wr;
    uint32_t max_rq_wr;
    uint16_t max_sq_sge;
    uint16_t max_rq_sge;
    uint16_t inline_size;
    uint16_t extended_inline_size;
    uint32_t capabilities;
    uint32_t max_rdma_size;
};

struct efa_ah_attr {
    uint64_t comp_mask;
    uint16_t number;
};

struct efa_qp_init_attr {
    uint64_t comp_mask;
    uint32_t driver_qp_type;
    uint16_t flags;
    uint8_t service_level;
    uint8_t reserved;
    uint64_t wr_flags;
};

struct efa_cq_init_attr {
    uint64_t comp_mask;
    uint64_t wc_flags;
    uint64_t flags;
    uint64_t external_memory[4];
};

struct efa_cq {
    uint64_t comp_mask;
    int (*read_sgid)(struct efa_cq *cq, union ibv_gid *sgid);
    bool (*is_unsolicited)(struct efa_cq *cq);
};

struct efa_sq_depth_attr {
    uint64_t comp_mask;
    uint32_t flags;
    uint32_t max_send_sge;
    uint32_t max_rdma_sge;
    uint32_t max_inline_data;
};

struct efa_rq_depth_attr {
    uint64_t comp_mask;
    uint32_t max_recv_sge;
};

int efadv_query_device(struct ibv_context *context, struct efa_device_attr *attr, uint32_t size);
int efadv_query_ah(struct ibv_ah *ah, struct efa_ah_attr *attr, uint32_t size);
int efadv_query_mr(struct ibv_mr *mr, void *attr, uint32_t size);
int efadv_get_max_sq_depth(struct ibv_context *context, struct efa_sq_depth_attr *attr,
                           uint32_t size);
int efadv_get_max_rq_depth(struct ibv_context *context, struct efa_rq_depth_attr *attr,
                           uint32_t size);
struct ibv_qp *efadv_create_driver_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr,
                                      uint32_t driver_qp_type);
struct ibv_qp *efadv_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
                                  struct efa_qp_init_attr *efa_attr, uint32_t size);
struct ibv_cq_ex *efadv_create_cq(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr,
                                  struct efa_cq_init_attr *efa_attr, uint32_t size);
struct efa_cq *efadv_cq_from_ibv_cq_ex(struct ibv_cq_ex *cq);

/* Private to rdma-core, whose ibv_devinfo calls it. */
int ibv_query_gid_type(struct ibv_context *context, uint8_t port, unsigned index, int *type);
#pragma GCC visibility pop

/* They hide the functions of the same names. */
#undef ibv_query_port
#undef ibv_reg_mr
#undef ibv_reg_mr_iova

#endif
