/* libsrd behind the adapter protocol. */
#ifndef REF_ADAPTER_H
#define REF_ADAPTER_H

#include <glib.h>
#include <srd/srd.h>
#include <srdlab/iut.h>

enum {
    FEW_CONTEXTS = 256, /* few enough for a scenario to fill */
    VERBS_CAPABILITIES = SRDLAB_CAN_IMMEDIATE | SRDLAB_CAN_RECEIVES | SRDLAB_CAN_QPS |
                         SRDLAB_CAN_AHS | SRDLAB_CAN_WRITE | SRDLAB_CAN_READ |
                         SRDLAB_CAN_UNSOLICITED | SRDLAB_CAN_UD | SRDLAB_CAN_COUNTERS,
};

/* A block of memory that is registered with the device: a WR's buffer, or a region. */
struct buffer {
    uint64_t handle;
    uint64_t block;   /* the top of its device address */
    uint64_t address; /* by which the device knows it */
    uint32_t key;
    size_t size;
    uint8_t bytes[];
};

struct adapter {
    struct srd_device *device; /* NULL between reset and configure */
    struct srd_pd *pd;
    struct srd_cq *cq;
    GRand *prng;
    uint32_t first_port;
    uint64_t last_block;
    srd_time now;
    uint64_t allocations_to_pass;
    uint64_t allocations_to_fail;
    bool is_offloaded; /* then addresses are real, and this key serves for every WR's buffer */
    uint32_t local_key;
    /* Each by the runner's handle or id. */
    GHashTable *qps;
    GHashTable *peers;
    GHashTable *regions;
    GHashTable *buffers;
    GHashTable *peers_by_ah;
    GHashTable *memory; /* buffers and regions, by the top of their device address */
    struct srd_datagram datagram;
};

struct qp {
    uint64_t handle;
    struct srd_qp *qp; /* NULL once destroyed */
};

struct peer {
    uint64_t handle;
    uint64_t ah;
};

/* Each carries out a request, and gives NULL or the text for the reply's `error`. */
typedef const char *operation_fn(struct adapter *adapter, const struct srdlab_request *request,
                                 struct srdlab_reply *reply);

/* An adapter without a device. */
struct adapter *verbs_new(void);
void verbs_free(struct adapter *adapter);

/* Makes the PD, the CQ and the first QP on a new device, for `configure`. */
const char *verbs_begin(struct adapter *adapter, const struct srdlab_request *request,
                        struct srdlab_reply *reply);

/* Once the device is gone. */
void verbs_forget(struct adapter *adapter);

/* NULL for an op that is not about QPs, AHs, regions, WRs or counters. */
operation_fn *verbs_operation(enum srdlab_op op);

/* Emits the completions that are ready, and gives how many. */
size_t verbs_emit_completions(struct adapter *adapter, struct srdlab_reply *reply);

/* For srd_env. Device addresses are made up, so that a run does not depend on malloc. */
bool verbs_read_memory(void *adapter, void *owner, uint64_t address, void *to, size_t size);
bool verbs_write_memory(void *adapter, void *owner, uint64_t address, const void *from,
                        size_t size);

struct srd_address to_srd(const struct srdlab_address *address);
struct srdlab_address to_srdlab(const struct srd_address *address);

#endif
