/* One client, as the device knows it. Nothing that it sends or shares is trusted. */
#ifndef SERVER_CLIENT_H
#define SERVER_CLIENT_H

#include "device/abi/abi.h"
#include "memory.h"
#include "traps.h"

struct client_pd {
    struct srd_pd *pd;
    void *keys; /* a tsearch(3) tree of its regions and AHs; see keys.h */
};

struct client_channel {
    int socket;
    unsigned users;
};

struct client_cq {
    struct srd_cq *cq;
    struct abi_queue queue;
    struct client_channel *channel; /* or NULL */
    uint64_t cookie;
    uint32_t pending_events; /* events for which the channel had no room */
    uint32_t wrs;            /* WRs whose completions are not yet in the ring */
};

struct client_qp {
    struct srd_qp *qp;
    struct client_pd *pd;
    struct trapped_qp trapped;
    struct abi_queue sends;
    struct abi_queue receives;
    struct client_cq *send_cq;
    struct client_cq *recv_cq;
};

struct client {
    struct srd_device *srd;
    struct traps *traps; /* the device's */
    int socket;
    int process; /* a pidfd, or -1 */
    struct memory memory;
    struct abi_page *page; /* NULL until ABI_HELLO */
    bool is_readable;      /* its socket */
    bool has_disconnected;
    bool has_exited;
    const char *violation; /* the reason to evict it, or NULL */

    /* These tables are indexed by handle. */
    struct client_pd *pds[ABI_MAX_PDS];
    struct client_channel *channels[ABI_MAX_CHANNELS];
    struct client_cq *cqs[ABI_MAX_CQS];
    struct client_qp *qps[ABI_MAX_QPS];
    uint32_t cqs_end; /* above every CQ handle that is in use */
    /* These two count towards ABI_MAX_KEYS and ABI_MAX_WRS. */
    uint32_t keys;
    uint32_t wrs;
    uint64_t waiting_qps[ABI_MAX_QPS / 64]; /* a bit for each QP with WRs left in a ring */
    bool has_waiting_qps;
};

#endif
