/* The interface between the emulated device and its clients: requests on a Unix socket, and rings
 * in shared memory. Both sides come from one build, so the layout may change as long as ABI_VERSION
 * changes with it.
 *
 * The device does not trust a client. It creates all shared memory and seals its size. It keeps its
 * own copy of every index that it owns, copies an entry out before reading it, and reads no type
 * from shared memory that has invalid values. */
#ifndef DEVICE_ABI_H
#define DEVICE_ABI_H

#include <srd/trap.h>

#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/un.h>

enum {
    ABI_VERSION = 4,
    /* Requests that affect every client must carry one of these, so that none is made by
     * accident. */
    ABI_RESET_MAGIC = 0x52534554,
    ABI_FAULT_MAGIC = 0x46415554,
    ABI_CACHE_LINE = 64,
    /* These limits apply to each client separately. */
    ABI_MAX_PDS = 256,
    ABI_MAX_CQS = 1024,
    ABI_MAX_QPS = 1024,
    ABI_MAX_CHANNELS = 64,
    ABI_MAX_KEYS = 1 << 18, /* regions and AHs */
    ABI_MAX_WRS = 1 << 20,  /* WRs whose completions are not yet in a ring */
};

/* Every request except the doorbell gets a reply. Some replies carry a file descriptor. */
enum abi_op {
    /* `value` is ABI_VERSION. The request carries a descriptor of /proc/self/mem if the client can
     * open it, and the reply carries one of the struct abi_page. */
    ABI_HELLO,
    ABI_DOORBELL,
    /* These two need no ABI_HELLO before them, if `handle` is ABI_VERSION. */
    ABI_COUNTERS,
    ABI_RESET, /* `value` is ABI_RESET_MAGIC */
    ABI_CREATE_PD,
    ABI_DESTROY_PD,
    ABI_REGISTER, /* `value` holds the access flags */
    ABI_DEREGISTER,
    ABI_CREATE_AH,
    ABI_DESTROY_AH,
    ABI_CREATE_CHANNEL, /* replies with the channel's socket */
    ABI_DESTROY_CHANNEL,
    ABI_CREATE_CQ, /* replies with the memory of the ring */
    ABI_BIND_CQ,   /* `value` is the channel */
    ABI_DESTROY_CQ,
    ABI_CREATE_QP, /* replies with the memory of both rings */
    ABI_SET_STATE,
    ABI_SET_QKEY,
    ABI_SET_RNR_RETRY,
    ABI_DESTROY_QP,
    /* This and all later requests need ABI_FAULT_MAGIC in `address`. This one replies with the
     * socket on which the device reports caught WRs. */
    ABI_OPEN_TRAPS,
    ABI_SET_TRAP,
    /* `cookie` is the id of the caught WR, `value` the status to force, and `handle` is 1 if the WR
     * is to be sent all the same. */
    ABI_RELEASE,
    ABI_SET_BUSY,
    ABI_OP_END,
};

struct abi_request {
    uint32_t op;
    uint32_t handle; /* of the object, or of the PD that it is in */
    uint32_t value;
    uint32_t depth;
    /* In ABI_HELLO, the address of the client's probe: a variable that holds its own address. */
    uint64_t address;
    uint64_t length;
    uint64_t cookie; /* returned in a QP's completions or a CQ's events */
    struct srd_address peer;
    uint16_t number;
    uint32_t send_cq;
    uint32_t recv_cq;
    uint32_t recv_depth;
    uint8_t unreliable;
    uint8_t unsolicited;
    struct srd_trap trap;
};

struct abi_reply {
    int32_t error;
    uint32_t handle;
    uint32_t number; /* a key, an AH or a QP number */
    struct srd_config config;
    struct srd_counters counters;
};

/* Why the device has disconnected a client, if it has. */
enum abi_status {
    ABI_ATTACHED,
    ABI_WAS_RESET,
    ABI_WAS_EVICTED,
};

/* The doorbell page of one client. After posting, the client sets its QP's bit in `qps` and then
 * `doorbell_pending`. If the device is asleep, it also sends ABI_DOORBELL to wake it. */
struct abi_page {
    _Atomic uint32_t is_asleep;
    _Atomic uint32_t status;
    /* The client has stopped waiting for the device, which must leave its memory alone. */
    _Atomic uint32_t has_given_up;
    /* A channel was full, so the client must ring the doorbell after it takes an event. */
    _Atomic uint32_t has_pending_events;
    _Atomic uint32_t doorbell_pending;
    _Atomic uint64_t qps[ABI_MAX_QPS / 64];
};

/* The header of a ring with one producer and one consumer. The entries follow it, and their number
 * is a power of two. The indexes run freely and are masked on use. The entries of a CQ are struct
 * srd_completion, which only the client reads. */
struct abi_ring {
    _Alignas(ABI_CACHE_LINE) _Atomic uint32_t produced;
    _Alignas(ABI_CACHE_LINE) _Atomic uint32_t consumed;
    _Atomic uint32_t is_armed;    /* CQ only: the next completion raises an event */
    _Atomic uint32_t wants_space; /* CQ only: ring the doorbell after polling */
};

struct abi_send {
    uint64_t id;
    uint64_t remote_address;
    struct srd_sge sges[SRD_MAX_SEND_SGE];
    uint8_t inline_data[SRD_MAX_INLINE];
    uint32_t ah;
    uint32_t qkey;
    uint32_t immediate;
    uint32_t rkey;
    uint16_t dest_qp;
    uint8_t opcode;
    uint8_t sge_count;
    uint8_t inline_size;
    uint8_t has_immediate;
};

struct abi_recv {
    uint64_t id;
    struct srd_sge sges[SRD_MAX_RECV_SGE];
    uint64_t sge_count;
};

/* One side's view of a ring. */
struct abi_queue {
    struct abi_ring *ring;
    size_t entry_size;
    uint32_t capacity;
    uint32_t next; /* the index that this side owns */
};

static inline struct abi_queue abi_queue_of(uint32_t depth, size_t entry_size)
{
    struct abi_queue queue = {.entry_size = entry_size, .capacity = ABI_CACHE_LINE / 8};

    while (queue.capacity < depth)
        queue.capacity *= 2;
    return queue;
}

/* The size is a multiple of the cache line, so that another ring can follow. */
static inline size_t abi_queue_size(const struct abi_queue *queue)
{
    return sizeof(struct abi_ring) + queue->capacity * queue->entry_size;
}

static inline void *abi_entry(const struct abi_queue *queue, uint32_t index)
{
    return (char *)(queue->ring + 1) + (index & (queue->capacity - 1)) * queue->entry_size;
}

static inline void *abi_next_entry(const struct abi_queue *queue)
{
    return abi_entry(queue, queue->next);
}

/* Sets up the views of a QP's two rings, and returns the size of the memory that holds both. */
static inline size_t abi_qp_layout(const struct srd_qp_config *config, struct abi_queue *sends,
                                   struct abi_queue *receives)
{
    *sends = abi_queue_of(config->send_depth, sizeof(struct abi_send));
    *receives = abi_queue_of(config->recv_depth, sizeof(struct abi_recv));
    return abi_queue_size(sends) + abi_queue_size(receives);
}

/* Points both views into that memory. Returns false if it is NULL. */
static inline bool abi_qp_attach(void *memory, struct abi_queue *sends, struct abi_queue *receives)
{
    sends->ring = memory;
    receives->ring = memory ? (void *)((char *)memory + abi_queue_size(sends)) : NULL;
    return memory != NULL;
}

/* Fills in the address of a Unix socket; "@name" is in the abstract namespace. Returns the size of
 * the address, or 0 if the path is empty or too long. */
socklen_t abi_socket_name(const char *path, struct sockaddr_un *name);

/* These transfer one message, with a file descriptor unless that is -1. They return 0 or an errno
 * value: EBADMSG for a message of another size, and EPIPE at the end of the connection. `flags` are
 * those of send(2). */
int abi_send_message(int socket, const void *message, size_t size, int descriptor, int flags);
int abi_receive_message(int socket, void *message, size_t size, int *descriptor, int flags);

#endif
