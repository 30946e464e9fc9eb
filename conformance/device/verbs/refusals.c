/* The calls that EFA or this library lacks. The real libraries would take our objects for theirs.
 * None looks at its arguments, so none declares them. */
#include <errno.h>
#include <stddef.h>

#define REFUSAL(type, name, result)                         \
    __attribute__((visibility("default"))) type name(void); \
    type name(void)                                         \
    {                                                       \
        errno = EOPNOTSUPP;                                 \
        return result;                                      \
    }

#define GIVES_NOTHING(name) REFUSAL(void, name, )
#define GIVES_NULL(name) REFUSAL(void *, name, NULL)
#define GIVES_ERROR(name) REFUSAL(int, name, EOPNOTSUPP)
#define GIVES_MINUS_ONE(name) REFUSAL(int, name, -1)

GIVES_NOTHING(ibv_unimport_mr)
GIVES_NOTHING(ibv_unimport_pd)

GIVES_NULL(ibv_alloc_dmah)
GIVES_NULL(ibv_create_ah_from_wc)
GIVES_NULL(ibv_create_comp_cntr)
GIVES_NULL(ibv_create_srq)
GIVES_NULL(ibv_import_device)
GIVES_NULL(ibv_import_dm)
GIVES_NULL(ibv_import_mr)
GIVES_NULL(ibv_import_pd)
GIVES_NULL(ibv_reg_dmabuf_mr)
GIVES_NULL(efadv_create_comp_cntr)
GIVES_NULL(efadv_qp_from_ibv_qp_ex)

GIVES_ERROR(_ibv_query_comp_cntr_caps)
GIVES_ERROR(ibv_attach_mcast)
GIVES_ERROR(ibv_detach_mcast)
GIVES_ERROR(ibv_qp_attach_comp_cntr)
GIVES_ERROR(ibv_query_ece)
GIVES_ERROR(ibv_query_port_speed)
GIVES_ERROR(ibv_resize_cq)
GIVES_ERROR(ibv_set_ece)
GIVES_ERROR(efadv_query_cq)
GIVES_ERROR(efadv_query_qp_wqs)

GIVES_MINUS_ONE(ibv_init_ah_from_wc)
GIVES_MINUS_ONE(ibv_rereg_mr) /* the region stays as it was */
GIVES_MINUS_ONE(ibv_resolve_eth_l2_from_gid)
