/* An endpoint of libfabric's udp;ofi_rxd. It asks for no ordering, and for completions that mean
 * delivery. */
#ifndef BENCH_RXD_ENDPOINT_H
#define BENCH_RXD_ENDPOINT_H

#include <netinet/in.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>

struct rxd {
    struct fid_av *addresses;
    struct fid_cq *queue; /* of FI_CQ_FORMAT_MSG, for both directions */
    struct fid_ep *endpoint;
};

/* Returns NULL, or the cause. */
const char *rxd_open(const struct sockaddr_in *own, struct rxd *rxd);

#endif
