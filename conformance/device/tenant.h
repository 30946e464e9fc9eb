/* One client, as the device knows it. Nothing that it sends or shares is trusted. */
#ifndef DEVICE_TENANT_H
#define DEVICE_TENANT_H

#include "abi.h"
#include "memory.h"

struct tenant_pd {
    struct srd_pd *pd;
    void *keys; /* a tree of its regions and AHs, to end them with it */
};

struct tenant_channel {
    int socket;
    unsigned users;
};

struct tenant_cq {
    struct srd_cq *cq;
    struct abi_queue queue;
    struct tenant_channel *channel; /* or NULL */
    uint64_t cookie;
    uint32_t owed_events; /* for which the channel had no room */
    uint32_t wrs;         /* whose completions have not reached the ring */
};

struct tenant_qp {
    struct srd_qp *qp;
    struct tenant_pd *pd;
    int busy_orders;
    struct abi_queue sends;
    struct abi_queue receives;
    struct tenant_cq *send_cq;
    struct tenant_cq *recv_cq;
};

struct tenant {
    struct srd_device *engine;
    struct traps *traps; /* the card's, or NULL */
    int socket;
    int process; /* a pidfd, or -1 */
    struct memory memory;
    struct abi_page *page; /* NULL until its hello */
    bool has_left;
    const char *offence; /* for which it is evicted, or NULL */

    /* By handle. */
    struct tenant_pd *pds[ABI_MAX_PDS];
    struct tenant_channel *channels[ABI_MAX_CHANNELS];
    struct tenant_cq *cqs[ABI_MAX_CQS];
    struct tenant_qp *qps[ABI_MAX_QPS];
    uint32_t cqs_end; /* above every handle that is in use */
    uint32_t keys;
    uint32_t wrs;
    uint64_t waiting_qps[ABI_MAX_QPS / 64]; /* that have WRs left in their rings */
    bool has_waiting_qps;
};

#endif
