/* What the emulated device and its clients share: messages on a socket, and rings in memory. Both
 * come from one build, so this may change; only the version has to be told apart.
 *
 * The device makes all shared memory and seals its size. It keeps its own copy of every index that
 * it owns, copies an entry out before looking at it, and uses no type here that has invalid values.
 */
#ifndef DEVICE_ABI_H
#define DEVICE_ABI_H

#include <srd/trap.h>

#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/un.h>

enum {
    ABI_VERSION = 3,
    /* So that no stray request takes the device from everyone. */
    ABI_RESET_MAGIC = 0x52534554,
    ABI_FAULT_MAGIC = 0x46415554,
    ABI_CACHE_LINE = 64,
    /* For each client. */
    ABI_MAX_PDS = 256,
    ABI_MAX_CQS = 1024,
    ABI_MAX_QPS = 1024,
    ABI_MAX_CHANNELS = 64,
    ABI_MAX_KEYS = 1 << 18, /* regions and AHs */
    ABI_MAX_WRS = 1 << 20,  /* whose completions are not yet in a ring */
};

/* Each but the doorbell has a reply. "Gives" names the descriptor that comes with it. */
enum abi_op {
    ABI_HELLO, /* `value` is the version. Brings /proc/self/mem if it can, and gives the page. */
    ABI_DOORBELL,
    ABI_COUNTERS,
    ABI_RESET, /* `value` is ABI_RESET_MAGIC */
    ABI_CREATE_PD,
    ABI_DESTROY_PD,
    ABI_REGISTER, /* `value` is the access */
    ABI_DEREGISTER,
    ABI_CREATE_AH,
    ABI_DESTROY_AH,
    ABI_CREATE_CHANNEL, /* gives its socket */
    ABI_DESTROY_CHANNEL,
    ABI_CREATE_CQ, /* gives its ring */
    ABI_BIND_CQ,   /* `value` is the channel */
    ABI_DESTROY_CQ,
    ABI_CREATE_QP, /* gives both its rings */
    ABI_SET_STATE,
    ABI_SET_QKEY,
    ABI_SET_RNR_RETRY,
    ABI_DESTROY_QP,
    ABI_OPEN_TRAPS, /* from here on, `address` is ABI_FAULT_MAGIC. Gives their socket. */
    ABI_SET_TRAP,
    ABI_RELEASE, /* the catch in `cookie`, with the status in `value`; `handle` says to send it */
    ABI_SET_BUSY,
    ABI_OP_END,
};

struct abi_request {
    uint32_t op;
    uint32_t handle; /* of the object, or of the PD that it is in */
    uint32_t value;
    uint32_t depth;
    uint64_t address; /* in a hello, of a word that holds it while the client is attached */
    uint64_t length;
    uint64_t cookie; /* for a QP's completions, or a CQ's events */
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

enum abi_status {
    ABI_ATTACHED,
    ABI_WAS_RESET,
    ABI_WAS_EVICTED,
};

/* The doorbells. A client that rings while the device is asleep also sends ABI_DOORBELL. */
struct abi_page {
    _Atomic uint32_t is_asleep;
    _Atomic uint32_t status;
    _Atomic uint32_t has_given_up;       /* the client has, and its memory is its own again */
    _Atomic uint32_t has_pending_events; /* ring the doorbell after taking one from a channel */
    _Atomic uint32_t doorbell_pending;
    _Atomic uint64_t qps[ABI_MAX_QPS / 64];
};

/* The indexes count up for ever. Its entries follow it, a power of two of them. A CQ's are
 * struct srd_completion, which only the client reads. */
struct abi_ring {
    _Alignas(ABI_CACHE_LINE) _Atomic uint32_t produced;
    _Alignas(ABI_CACHE_LINE) _Atomic uint32_t consumed;
    _Atomic uint32_t is_armed;    /* a CQ: the next completion brings an event */
    _Atomic uint32_t wants_space; /* a CQ: ring the doorbell after taking from it */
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

/* A multiple of the cache line, so that another ring can follow. */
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

/* A QP's two rings lie in one piece of memory, whose size this gives. */
static inline size_t abi_qp_layout(const struct srd_qp_config *config, struct abi_queue *sends,
                                   struct abi_queue *receives)
{
    *sends = abi_queue_of(config->send_depth, sizeof(struct abi_send));
    *receives = abi_queue_of(config->recv_depth, sizeof(struct abi_recv));
    return abi_queue_size(sends) + abi_queue_size(receives);
}

/* False if the memory is NULL. */
static inline bool abi_qp_attach(void *memory, struct abi_queue *sends, struct abi_queue *receives)
{
    sends->ring = memory;
    receives->ring = memory ? (void *)((char *)memory + abi_queue_size(sends)) : NULL;
    return memory != NULL;
}

/* "@name" is an abstract one. Gives its size, or 0 if the path is empty or too long. */
socklen_t abi_socket_name(const char *path, struct sockaddr_un *name);

/* One message, with a descriptor unless that is -1. They give 0 or an errno value; a message of
 * another size is EBADMSG, and the end of the connection EPIPE. `flags` are those of send(2). */
int abi_send_message(int socket, const void *message, size_t size, int descriptor, int flags);
int abi_receive_message(int socket, void *message, size_t size, int *descriptor, int flags);

#endif
