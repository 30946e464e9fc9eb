/* What a device says of itself. */
#include "objects.h"

#include <endian.h>

enum {
    VENDOR = 0x1d0f,
    PART = 0xefa1,
    /* The emulated device's, for each client. */
    MAX_PDS = 256,
    MAX_QUEUES = 1024,
    MAX_REGIONS = 1 << 17,
    MAX_AHS = SRD_NO_AH,
    /* What IPv4, UDP and SRD add to a SEND. */
    OVERHEAD = 9000 - SRD_MAX_SEND,
    FOUR_LANES = 2,
    EDR_SPEED = 32,
    LINK_UP = 5,
    DEFAULT_PKEY = 0xFFFF,
};

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *device_attr)
{
    *device_attr = (struct ibv_device_attr){
        .fw_ver = "0.0.0.0",
        .node_guid = ibv_get_device_guid(context->device),
        .max_mr_size = UINT64_C(1) << 40,
        .page_size_cap = ~UINT64_C(0xFFF),
        .vendor_id = VENDOR,
        .vendor_part_id = PART,
        .hw_ver = PART,
        .max_qp = MAX_QUEUES,
        .max_qp_wr = SRD_MAX_SEND_DEPTH,
        .max_sge = SRD_MAX_SEND_SGE,
        .max_sge_rd = SRD_MAX_RDMA_SGE,
        .max_cq = MAX_QUEUES,
        .max_cqe = SRD_MAX_CQ_DEPTH,
        .max_mr = MAX_REGIONS,
        .max_pd = MAX_PDS,
        .max_ah = MAX_AHS,
        .max_pkeys = 1,
        .phys_port_cnt = 1,
    };
    return 0;
}

static int query_device_ex(struct ibv_context *context,
                           const struct ibv_query_device_ex_input *input,
                           struct ibv_device_attr_ex *attr, size_t size)
{
    struct ibv_device_attr_ex own = {.phys_port_cnt_ex = 1};

    (void)input;
    ibv_query_device(context, &own.orig_attr);
    return sized_struct_write(attr, size, &own, sizeof own, sizeof own.orig_attr);
}

static int query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr,
                      size_t size)
{
    uint32_t room = srd_client_config(context_of(context)->device)->mtu - OVERHEAD;
    struct ibv_port_attr own = {
        .state = IBV_PORT_ACTIVE,
        .max_mtu = IBV_MTU_4096,
        .gid_tbl_len = 1,
        .max_msg_sz = room < SRD_MAX_SEND ? room : SRD_MAX_SEND,
        .pkey_tbl_len = 1,
        .lmc = 1,
        .max_vl_num = 1,
        .active_width = FOUR_LANES,
        .active_speed = EDR_SPEED,
        .phys_state = LINK_UP,
    };

    /* IBV_MTU_256 is 1. */
    while (128U << own.max_mtu > room)
        own.max_mtu--;
    own.active_mtu = own.max_mtu;
    return outcome(port == ONLY_PORT ? sized_struct_write(attr, size, &own, sizeof own, 0)
                                     : EINVAL);
}

int ibv_query_port(struct ibv_context *context, uint8_t port_num,
                   struct _compat_ibv_port_attr *port_attr)
{
    return query_port(context, port_num, (struct ibv_port_attr *)port_attr,
                      END_OF(struct ibv_port_attr, flags));
}

void query_offer(struct verbs_context *context)
{
    context->query_device_ex = query_device_ex;
    context->query_port = query_port;
}

/* Its one GID is its IP address. */
int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port_num, uint32_t gid_index,
                      struct ibv_gid_entry *entry, uint32_t flags, size_t entry_size)
{
    struct ibv_gid_entry own = {.port_num = ONLY_PORT, .gid_type = IBV_GID_TYPE_IB};

    memcpy(own.gid.raw, srd_client_config(context_of(context)->device)->address.ip, sizeof own.gid);
    if (port_num != ONLY_PORT || gid_index != 0 || flags)
        return outcome(EINVAL);
    return outcome(sized_struct_write(entry, entry_size, &own, sizeof own, sizeof own));
}

ssize_t _ibv_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *entries,
                             size_t max_entries, uint32_t flags, size_t entry_size)
{
    int error = max_entries == 0
                    ? EINVAL
                    : _ibv_query_gid_ex(context, ONLY_PORT, 0, entries, flags, entry_size);

    return error ? -error : 1;
}

int ibv_query_gid(struct ibv_context *context, uint8_t port_num, int index, union ibv_gid *gid)
{
    struct ibv_gid_entry entry;

    if (ibv_query_gid_ex(context, port_num, (uint32_t)index, &entry, 0) != 0)
        return -1;
    *gid = entry.gid;
    return 0;
}

int ibv_query_gid_type(struct ibv_context *context, uint8_t port, unsigned index, int *type)
{
    union ibv_gid gid;

    *type = 0; /* InfiniBand's */
    return ibv_query_gid(context, port, (int)index, &gid);
}

int ibv_query_pkey(struct ibv_context *context, uint8_t port_num, int index, __be16 *pkey)
{
    (void)context;
    *pkey = htobe16(DEFAULT_PKEY);
    return outcome(port_num == ONLY_PORT && index == 0 ? 0 : EINVAL) ? -1 : 0;
}

int ibv_get_pkey_index(struct ibv_context *context, uint8_t port_num, __be16 pkey)
{
    __be16 own;

    return ibv_query_pkey(context, port_num, 0, &own) == 0 && own == pkey ? 0 : -1;
}

int efadv_query_device(struct ibv_context *context, struct efa_device_attr *attr, uint32_t size)
{
    struct efa_device_attr own = {
        .max_sq_wr = SRD_MAX_SEND_DEPTH,
        .max_rq_wr = SRD_MAX_RECV_DEPTH,
        .max_sq_sge = SRD_MAX_SEND_SGE,
        .max_rq_sge = SRD_MAX_RECV_SGE,
        .inline_size = SRD_MAX_INLINE,
        .extended_inline_size = SRD_MAX_INLINE,
        .capabilities = EFA_CAN_READ | EFA_CAN_RETRY_RNR | EFA_CAN_GIVE_SGID | EFA_CAN_WRITE |
                        EFA_CAN_BE_UNSOLICITED,
        .max_rdma_size = SRD_MAX_RDMA,
    };

    (void)context;
    return sized_struct_write(attr, size, &own, sizeof own,
                              END_OF(struct efa_device_attr, inline_size));
}

int efadv_get_max_sq_depth(struct ibv_context *context, struct efa_sq_depth_attr *attr,
                           uint32_t size)
{
    struct efa_sq_depth_attr own;

    (void)context;
    if (sized_struct_read(&own, sizeof own, attr, size, sizeof own) || own.comp_mask ||
        own.max_send_sge > SRD_MAX_SEND_SGE || own.max_rdma_sge > SRD_MAX_RDMA_SGE ||
        own.max_inline_data > SRD_MAX_INLINE)
        return -EINVAL;
    return own.flags ? -EOPNOTSUPP : SRD_MAX_SEND_DEPTH;
}

int efadv_get_max_rq_depth(struct ibv_context *context, struct efa_rq_depth_attr *attr,
                           uint32_t size)
{
    (void)context;
    if (size < END_OF(struct efa_rq_depth_attr, max_recv_sge) || attr->comp_mask ||
        attr->max_recv_sge == 0 || attr->max_recv_sge > SRD_MAX_RECV_SGE)
        return -EINVAL;
    return SRD_MAX_RECV_DEPTH / (int)attr->max_recv_sge;
}
