/* The adapter protocol as a C plugin. spec/adapter.md defines it: each member here is the JSON
 * member of the same name there. This header needs nothing else of srdlab.
 *
 * Pointers in a request hold until `call` returns, those in an event until `emit` returns, and
 * those in a reply until the instance's next call. Instances share one thread and no state. Structs
 * only grow at their end: see srdlab_has_extensions. */
#ifndef SRDLAB_IUT_H
#define SRDLAB_IUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SRDLAB_PROTOCOL 1

/* An optional number that is absent. */
#define SRDLAB_NONE UINT64_MAX

/* As `next`: no timer is running. */
#define SRDLAB_NEVER ((UINT64_C(1) << 53) - 1)

enum srdlab_op {
    SRDLAB_HELLO,
    SRDLAB_CONFIGURE,
    SRDLAB_RESET,
    SRDLAB_CONNECT,
    SRDLAB_SEND,
    SRDLAB_PACKET,
    SRDLAB_ADVANCE,
    SRDLAB_DISCONNECT,
    SRDLAB_RECV,
    SRDLAB_CREATE_QP,
    SRDLAB_DESTROY_QP,
    SRDLAB_FAIL_QP,
    SRDLAB_REGISTER,
    SRDLAB_DEREGISTER,
    SRDLAB_PEEK,
    SRDLAB_WRITE,
    SRDLAB_READ,
    SRDLAB_COUNTER,
    SRDLAB_STARVE,
    SRDLAB_MODIFY_QP,
    SRDLAB_PAUSE,
    SRDLAB_RESUME,
    SRDLAB_CONNECT_QP,
    SRDLAB_ATOMIC,
};

enum srdlab_capability {
    SRDLAB_CAN_IMMEDIATE = 1 << 0,
    SRDLAB_CAN_RECEIVES = 1 << 1,
    SRDLAB_CAN_QPS = 1 << 2,
    SRDLAB_CAN_AHS = 1 << 3,
    SRDLAB_CAN_WRITE = 1 << 4,
    SRDLAB_CAN_READ = 1 << 5,
    SRDLAB_CAN_UNSOLICITED = 1 << 6,
    SRDLAB_CAN_UD = 1 << 7,
    SRDLAB_CAN_COUNTERS = 1 << 8,
    SRDLAB_CAN_STARVE = 1 << 9,
    SRDLAB_CAN_ECN = 1 << 10,
    SRDLAB_CAN_DOMAINS = 1 << 11,
    SRDLAB_CAN_LKEYS = 1 << 12,
    SRDLAB_CAN_STATES = 1 << 13,
    SRDLAB_CAN_CQ = 1 << 14,
    SRDLAB_CAN_PATTERN = 1 << 15,
    SRDLAB_CAN_STATELESS = 1 << 16,
    SRDLAB_CAN_ATOMICS = 1 << 17,
};

/* The values of `state`. The first is what its absence means. */
enum srdlab_qp_state {
    SRDLAB_QP_RTS,
    SRDLAB_QP_INIT,
    SRDLAB_QP_RTR,
    SRDLAB_QP_SQD,
};

/* The values of `buffer`. The first is what its absence means. */
enum srdlab_buffer {
    SRDLAB_BUFFER_SOUND,
    SRDLAB_BUFFER_DEREGISTERED,
    SRDLAB_BUFFER_SHORT,
    SRDLAB_BUFFER_LATE,
    SRDLAB_BUFFER_FOREIGN,
    SRDLAB_BUFFER_READ_ONLY,
};

/* The bits of `extensions`. */
enum srdlab_extension {
    SRDLAB_EXTENSION_ECN = 1 << 0,
    SRDLAB_EXTENSION_STATELESS = 1 << 1,
};

/* An IPv4 address is held as ::ffff:a.b.c.d. */
struct srdlab_address {
    uint8_t ip[16];
    uint16_t port;
};

struct srdlab_bytes {
    const uint8_t *data;
    size_t size;
};

/* In nanoseconds, like every time here. */
struct srdlab_timers {
    uint64_t deadline;
    uint64_t idle;
    uint64_t rto_max;
    uint64_t ack_delay;
    uint64_t rnr_min;
    uint64_t rnr_max;
    uint64_t latency;
};

struct srdlab_request {
    enum srdlab_op op;
    uint64_t protocol;
    uint64_t now;
    uint64_t until;
    struct srdlab_address address;
    uint64_t seed;
    uint64_t mtu;
    struct srdlab_timers timers;
    uint64_t id;
    uint64_t qp;
    uint64_t peer;
    uint64_t region;
    uint64_t number;
    uint64_t rnr_retry;
    uint64_t dest_qp;
    uint64_t qkey;
    uint64_t immediate;
    uint64_t remote_address;
    uint64_t rkey;
    uint64_t offset;
    uint64_t length;
    bool unreliable;
    bool unsolicited;
    bool readable;
    bool writable;
    struct srdlab_bytes data;
    const char *name;
    uint64_t skip;
    uint64_t count;
    uint64_t dest_port;
    uint64_t extensions; /* this and those below are 0 if they are absent */
    uint64_t ecn;
    uint64_t domain;
    uint64_t state;  /* an enum srdlab_qp_state */
    uint64_t buffer; /* an enum srdlab_buffer */
    uint64_t cq_depth;
    uint64_t pattern; /* never 0 where it is present */
    bool digest;
    bool stateless;
    bool fence; /* this and those below are for the profile `roce` */
    uint64_t send_psn;
    uint64_t receive_psn;
    uint64_t path_mtu;
    uint64_t timeout;
    uint64_t retry_cnt;
    uint64_t min_rnr_timer;
    uint64_t max_rd_atomic;
};

/* Fills a buffer as `pattern` asks. */
static inline void srdlab_fill_pattern(uint8_t *bytes, size_t size, uint32_t pattern)
{
    for (size_t i = 0; i < size; i++) {
        uint32_t word = pattern + (uint32_t)(i / 4) * UINT32_C(2654435761);

        bytes[i] = (uint8_t)(word >> (24 - 8 * (i % 4)));
    }
}

/* The structs of srdlab 1.0.0 end before the member `extensions`, or `ecn` in an event. A plugin
 * may touch the rest only if this holds for its `hello`, whose `length` is the size of the runner's
 * request. */
static inline bool srdlab_has_extensions(const struct srdlab_request *hello)
{
    return hello->length > offsetof(struct srdlab_request, extensions);
}

enum srdlab_event_type {
    SRDLAB_SENT,
    SRDLAB_COMPLETED,
    SRDLAB_RECEIVED,
    SRDLAB_DRAINED,
    SRDLAB_LOST,
};

/* Set `id`, `peer`, `immediate` and `written` to SRDLAB_NONE where they are absent. */
struct srdlab_event {
    enum srdlab_event_type event;
    struct srdlab_address address;
    uint64_t source_port;
    uint64_t id;
    uint64_t qp;
    uint64_t status;
    uint64_t src_qp;
    uint64_t peer;
    uint64_t immediate;
    uint64_t written;
    struct srdlab_bytes data;
    uint64_t ecn;      /* read only from a plugin with SRDLAB_CAN_ECN */
    uint64_t crc;      /* read only from a plugin with SRDLAB_CAN_PATTERN */
    uint64_t protocol; /* never read from a plugin */
};

/* It comes with every optional member absent. */
struct srdlab_reply {
    void (*emit)(struct srdlab_reply *reply, const struct srdlab_event *event);
    void *owner; /* the caller's */

    const char *error;
    bool again;
    uint64_t now;
    uint64_t next;
    uint64_t protocol;
    const char *name;
    const char *profile;
    const char *clock;
    const char *completions;
    uint64_t capabilities;
    struct srdlab_timers timers;
    uint64_t number;
    uint64_t rkey;
    uint64_t remote_address;
    uint64_t value;
    struct srdlab_bytes data;
    uint64_t max_message;
    uint64_t max_peers;
    bool ipv4_only;
    struct srdlab_address address;
    uint64_t extensions;
};

struct srdlab_plugin {
    uint64_t protocol; /* SRDLAB_PROTOCOL */
    void *(*open)(void);
    void (*call)(void *instance, const struct srdlab_request *request, struct srdlab_reply *reply);
    void (*close)(void *instance);
};

/* The one symbol that a plugin exports. */
extern const struct srdlab_plugin srdlab_plugin;

#ifdef __cplusplus
}
#endif

#endif
