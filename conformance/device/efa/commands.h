/* The handlers of the commands, with what else their files do for the card. A handler returns 0 or
 * an errno value, which is the one that Linux gives. */
#ifndef EFA_COMMANDS_H
#define EFA_COMMANDS_H

#include "context.h"

#include <errno.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/ib_user_verbs.h>

/* The parts of a call. What the program did not give is zeros. */
#define CORE_REQUEST(call) ((const void *)(call)->command.parts.core)
#define DRIVER_REQUEST(call) ((const void *)(call)->command.parts.driver)
#define CORE_RESPONSE(call, type) (*(struct type *)(void *)(call)->response.core)
#define DRIVER_RESPONSE(call, type) (*(struct type *)(void *)(call)->response.driver)

/* Returns the lowest index that has no object, or `size`. */
unsigned efa_free_handle(const void *table, unsigned size);

/* query.c */
int efa_query_context(struct efa_call *call);
int efa_query_device(struct efa_call *call);
int efa_query_device_extended(struct efa_call *call);
int efa_query_port(struct efa_call *call);

/* domain.c. Each "find" returns NULL unless the context has an object with that handle. */
struct efa_pd *efa_pd_find(const struct efa_context *context, uint32_t handle);
int efa_pd_create(struct efa_call *call);
int efa_pd_destroy(struct efa_call *call);
int efa_ah_create(struct efa_call *call);
int efa_ah_destroy(struct efa_call *call);
void efa_domain_destroy_all(struct efa_context *context);

/* region.c */
int efa_region_create(struct efa_call *call);
int efa_region_destroy(struct efa_call *call);
void efa_region_destroy_all(struct efa_context *context);
bool efa_region_translate(struct memory *memory, uint64_t *address, size_t size);

/* cq.c */
struct efa_cq *efa_cq_find(const struct efa_context *context, uint32_t handle);
int efa_channel_create(struct efa_call *call);
int efa_cq_create(struct efa_call *call);
int efa_cq_create_extended(struct efa_call *call);
int efa_cq_destroy(struct efa_call *call);
void efa_cq_destroy_all(struct efa_context *context);

/* qp.c */
struct efa_qp *efa_qp_find(const struct efa_context *context, uint32_t handle);
int efa_qp_create(struct efa_call *call);
int efa_qp_create_extended(struct efa_call *call);
int efa_qp_destroy(struct efa_call *call);
void efa_qp_destroy_all(struct efa_context *context);

/* qp_state.c */
int efa_qp_modify(struct efa_call *call);
int efa_qp_query(struct efa_call *call);
void efa_qp_flush(struct efa_qp *qp);

#endif
