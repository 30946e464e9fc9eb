/* What RoCE and iWARP share: a reliable connection's QP at each end. They differ in how they
 * connect the two. */
#ifndef BENCH_VERBS_ENDS_H
#define BENCH_VERBS_ENDS_H

#include "transfer.h"

#include <infiniband/verbs.h>

/* Returns the end's QP, in the state INIT. The receiver's has all its receives. */
struct ibv_qp *verbs_open_end(struct transfer *transfer, enum end end, struct ibv_context *device);

void verbs_send(struct transfer *transfer, uint32_t number);
uint64_t verbs_work(struct transfer *transfer);

/* For the verbs that return an error's number. */
void verbs_require(int error, const char *what);

#endif
