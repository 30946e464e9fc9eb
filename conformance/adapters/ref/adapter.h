/* The adapter for libsrd. The verbs_ functions use only <srd/srd.h>, so the adapter of the emulated
 * device shares them. */
#ifndef REF_ADAPTER_H
#define REF_ADAPTER_H

#include "event_log.h"

#include <glib.h>
#include <srd/srd.h>
#include <srdlab/iut.h>

enum {
    FEW_CONTEXTS = 256, /* few enough for a scenario to fill */
    VERBS_CAPABILITIES = SRDLAB_CAN_IMMEDIATE | SRDLAB_CAN_RECEIVES | SRDLAB_CAN_QPS |
                         SRDLAB_CAN_AHS | SRDLAB_CAN_WRITE | SRDLAB_CAN_READ |
                         SRDLAB_CAN_UNSOLICITED | SRDLAB_CAN_UD | SRDLAB_CAN_COUNTERS,
    /* These need members that the requests of srdlab 1.0.0 lack. */
    NEWER_CAPABILITIES = SRDLAB_CAN_ECN | SRDLAB_CAN_DOMAINS | SRDLAB_CAN_LKEYS |
                         SRDLAB_CAN_STATES | SRDLAB_CAN_CQ | SRDLAB_CAN_PATTERN,
};

struct domain {
    uint64_t number;
    struct srd_pd *pd;
    uint32_t local_key; /* In the emulated device, it covers the buffer of every WR. */
};

/* A block of memory that is registered with the device: a WR's buffer, or a region. */
struct buffer {
    uint64_t handle;
    uint64_t block;    /* the top of its device address */
    uint64_t address;  /* by which the device knows it */
    struct srd_pd *pd; /* that `key` has to be deregistered from; or NULL */
    uint32_t key;
    bool wants_digest;
    size_t size;
    uint8_t bytes[];
};

struct adapter {
    struct srd_device *device; /* NULL between reset and configure */
    struct srd_cq *cq;
    GPtrArray *own_cqs; /* the QPs that have a CQ of their own */
    GRand *prng;
    uint32_t first_port;
    bool has_extensions; /* as srdlab_has_extensions says of the runner */
    /* NULL for the emulated device, which lacks that extension. */
    int (*create_stateless_ah)(struct srd_pd *pd, const struct srd_address *address, uint32_t *ah);
    uint64_t last_block;
    srd_time now;
    uint64_t allocations_to_pass;
    uint64_t allocations_to_fail;
    bool is_offloaded; /* True for the emulated device, whose addresses are real pointers. */
    /* These tables are keyed by the runner's handle or id. */
    GHashTable *domains;
    GHashTable *qps;
    GHashTable *peers;
    GHashTable *regions;
    GHashTable *buffers;
    GHashTable *peers_by_ah;
    GHashTable *memory; /* buffers and regions, by the top of their device address */
    struct event_log log;
    struct srd_datagram datagram;
};

struct qp {
    uint64_t handle;
    struct srd_qp *qp; /* NULL once destroyed */
    struct domain *domain;
    struct srd_cq *cq;
    bool is_paused;
};

struct peer {
    uint64_t handle;
    uint64_t name; /* its AH, and above that its domain's number */
    uint32_t ah;
    struct srd_pd *pd;
};

/* Each carries out a request, and returns NULL or the text for the reply's `error`. */
typedef const char *operation_fn(struct adapter *adapter, const struct srdlab_request *request,
                                 struct srdlab_reply *reply);

/* Returns an adapter that has no device yet. */
struct adapter *verbs_new(void);
void verbs_free(struct adapter *adapter);

/* Makes the PD, the CQ and the first QP on a new device, for `configure`. */
const char *verbs_begin(struct adapter *adapter, const struct srdlab_request *request,
                        struct srdlab_reply *reply);

/* Empties the tables, once the device has been destroyed. */
void verbs_forget(struct adapter *adapter);

/* Returns the handler of an op, or NULL if the op is not about QPs, AHs, regions, WRs or
 * counters. */
operation_fn *verbs_operation(enum srdlab_op op);

/* Emits the completions that are ready, and returns how many. */
size_t verbs_emit_completions(struct adapter *adapter, struct srdlab_reply *reply);

/* Finds or creates the domain. NULL if memory runs out. */
struct domain *verbs_domain(struct adapter *adapter, uint64_t number);

/* Gives the buffer of a WR that is posted in that domain, or NULL if memory runs out. */
struct buffer *memory_add_buffer(struct adapter *adapter, struct domain *domain,
                                 const struct srdlab_request *request);
void memory_drop_buffer(struct adapter *adapter, struct buffer *buffer);
bool memory_is_too_large(const struct srdlab_request *request);
uint32_t memory_digest(const uint8_t *bytes, size_t size);
operation_fn memory_add_region;
operation_fn memory_use_region;

/* These are the memory callbacks of struct srd_env. Device addresses are synthetic, so that a run
 * does not depend on where malloc puts a buffer. */
bool verbs_read_memory(void *adapter, void *owner, uint64_t address, void *to, size_t size);
bool verbs_write_memory(void *adapter, void *owner, uint64_t address, const void *from,
                        size_t size);

/* Sets the controller and its parameters. Returns NULL, or what is wrong with a variable. */
const char *environment_choose_controller(struct srd_config *config);

struct srd_address to_srd(const struct srdlab_address *address);
struct srdlab_address to_srdlab(const struct srd_address *address);

#endif
