/* A client's connection to its device, and the client's side of the objects there. Here "lost"
 * means that the device has exited, been reset, evicted this client or stopped answering. */
#ifndef CLIENT_CONNECTION_H
#define CLIENT_CONNECTION_H

#include "device/abi/abi.h"

#include <pthread.h>
#include <srd/client.h>

struct srd_pd {
    struct srd_device *device;
    uint32_t handle;
};

struct srd_channel {
    struct srd_device *device;
    uint32_t handle;
    int socket;
};

struct srd_cq {
    struct srd_device *device;
    uint32_t handle;
    struct abi_queue queue;
    unsigned empty_polls;
    srd_time checked_at;   /* when an empty poll last checked the socket */
    uint32_t failed_up_to; /* once the device is lost: the next pending WR to fail */
};

struct srd_qp {
    struct srd_device *device;
    uint32_t handle;
    uint64_t serial;  /* unlike the handle, never used again */
    uint32_t recv_cq; /* a handle, since a lost device's CQ may be gone */
    struct srd_qp_config config;
    enum srd_qp_state state;
    struct abi_queue sends;
    struct abi_queue receives;
    uint32_t pending_sends;
    uint32_t pending_receives;
};

/* A WR whose completion has not been polled. The device sees its index in the array as its id. */
struct pending {
    struct srd_cq *cq; /* NULL while the entry is free */
    uint32_t next_free;
    enum srd_opcode opcode;
    uint64_t id;
    uint64_t qp_serial;
    uint32_t qp_handle;
    void *qp_context;
    uint16_t qp_number;
};

struct srd_device {
    int socket;
    struct abi_page *page;
    /* This holds its own address. The device reads it to check that it has the right memory. */
    uint64_t probe;
    int timeout_ms;
    struct srd_config config;
    struct srd_counters counters;
    _Atomic int status;
    pthread_mutex_t call_lock; /* Held from a request to its reply. Take it before `lock`. */
    pthread_mutex_t lock;      /* guards the members below, and the rings */

    /* These tables are indexed by handle. */
    struct srd_pd *pds[ABI_MAX_PDS];
    struct srd_channel *channels[ABI_MAX_CHANNELS];
    struct srd_cq *cqs[ABI_MAX_CQS];
    struct srd_qp *qps[ABI_MAX_QPS];
    uint64_t qps_created;
    struct pending *pending;
    uint32_t pending_size;
    uint32_t first_free; /* equals pending_size if no entry is free */
};

/* Sends a request and waits for its reply. The caller holds `call_lock`. `descriptor` may be NULL.
 * Returns the reply's error, or the reason why the device is lost. */
int connection_call(struct srd_device *device, const struct abi_request *request,
                    struct abi_reply *reply, int *descriptor);

/* Marks the device as lost, and returns the reason: `cause`, unless a more exact one is known. */
int connection_fail(struct srd_device *device, int cause);

/* Maps shared memory and closes its descriptor. Returns NULL on failure. */
void *connection_map(int descriptor, size_t size);

void connection_ring_doorbell(struct srd_device *device);

/* These free the client's side only, and send no request. */
void objects_free_all(struct srd_device *device);
void work_forget_cq(struct srd_cq *cq);
void work_forget_qp(struct srd_qp *qp);

/* Reads CLOCK_MONOTONIC_COARSE, which needs no system call. */
srd_time connection_now(void);

#endif
