/* A client's link to its device, and its side of the objects there. */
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
    srd_time checked_at;   /* the clock's tick in which the socket was last looked at */
    uint32_t failed_up_to; /* among the pending WRs, once the device is lost */
};

struct srd_qp {
    struct srd_device *device;
    uint32_t handle;
    uint64_t serial;  /* unlike the handle, never used again */
    uint32_t recv_cq; /* its handle; once the device is lost, that CQ may be gone */
    struct srd_qp_config config;
    enum srd_qp_state state;
    struct abi_queue sends;
    struct abi_queue receives;
    uint32_t pending_sends;
    uint32_t pending_receives;
};

/* A WR whose completion has not been polled. The device knows it by its place in an array. */
struct pending {
    struct srd_cq *cq; /* NULL while the place is free */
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
    uint64_t probe; /* holds its own address, by which the device knows this process's memory */
    int timeout_ms;
    struct srd_config config;
    struct srd_counters counters;
    _Atomic int status;
    pthread_mutex_t call_lock; /* for one request and its reply; taken before the next */
    pthread_mutex_t lock;      /* for all below, and the rings */

    /* By handle. */
    struct srd_pd *pds[ABI_MAX_PDS];
    struct srd_channel *channels[ABI_MAX_CHANNELS];
    struct srd_cq *cqs[ABI_MAX_CQS];
    struct srd_qp *qps[ABI_MAX_QPS];
    uint64_t qps_created;
    struct pending *pending;
    uint32_t pending_size;
    uint32_t first_free; /* or pending_size */
};

/* With `call_lock` held. `descriptor` may be NULL. Gives the reply's error, or the device's loss.
 */
int connection_call(struct srd_device *device, const struct abi_request *request,
                    struct abi_reply *reply, int *descriptor);

/* Gives the status, which is `cause` unless a better one is known. */
int connection_fail(struct srd_device *device, int cause);

/* Closes the descriptor. NULL on failure. */
void *connection_map(int descriptor, size_t size);

void connection_ring_doorbell(struct srd_device *device);

/* Each frees this side only. */
void objects_free_all(struct srd_device *device);
void work_forget_cq(struct srd_cq *cq);
void work_forget_qp(struct srd_qp *qp);

/* CLOCK_MONOTONIC_COARSE, which needs no system call. */
srd_time connection_now(void);

#endif
