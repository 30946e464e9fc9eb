/* libsrd: the reference implementation of the open SRD specification.
 *
 * A device does no I/O and reads no clock. The application gives it datagrams with
 * srd_device_input, and takes datagrams from srd_device_output until there are none. It calls
 * srd_device_output again after any other call and at srd_device_deadline. <srd/udp.h> does all
 * that on UDP sockets.
 *
 * The objects are those of RDMA verbs: work requests (WRs) are posted to a queue pair (QP) and end
 * in a completion queue (CQ), and an address handle (AH) names a peer.
 *
 * One thread at a time may use a device and its objects; devices share nothing.
 * Functions that return int give 0 or a positive errno value, and change nothing on failure.
 */
#ifndef SRD_SRD_H
#define SRD_SRD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Public structs only grow at their end. The version in srd_config says which layout is meant. */
#define SRD_API_VERSION 2

/* Nanoseconds on a clock that never goes back, below 2^63. */
typedef uint64_t srd_time;
#define SRD_US UINT64_C(1000)
#define SRD_MS UINT64_C(1000000)
#define SRD_SECOND UINT64_C(1000000000)
#define SRD_NEVER UINT64_MAX

enum {
    SRD_DEFAULT_PORT = 7373,
    SRD_MAX_SEND = 8928,
    SRD_MAX_RDMA = 1 << 30,
    SRD_MAX_PACKET = 8988,
    SRD_MAX_INLINE = 32,
    SRD_MAX_SEND_SGE = 2,
    SRD_MAX_RECV_SGE = 3,
    SRD_MAX_RDMA_SGE = 1,
    SRD_MAX_SEND_DEPTH = 4096,
    SRD_MAX_RECV_DEPTH = 32768,
    SRD_MAX_CQ_DEPTH = 32768,
    SRD_MAX_WINDOW = 4032,
    SRD_MAX_PATHS = 256,
    SRD_RNR_FOREVER = 7,
    SRD_NO_AH = 0xFFFF,
};

/* An IPv4 address is held in its IPv6-mapped form, ::ffff:a.b.c.d. */
struct srd_address {
    uint8_t ip[16]; /* In network byte order. */
    uint16_t port;  /* The UDP service port, in host byte order. */
};

bool srd_address_is_ipv4(const struct srd_address *address);

/* The numbers are EFA's; spec/work-requests.md gives their meanings. */
enum srd_status {
    SRD_SUCCESS = 0,
    SRD_FLUSHED = 1,
    SRD_INTERNAL = 2,
    SRD_UNSUPPORTED = 3,
    SRD_INVALID_AH = 4,
    SRD_INVALID_LKEY = 5,
    SRD_TOO_LONG = 6,
    SRD_BAD_RKEY = 7,
    SRD_RESET = 8,
    SRD_BAD_QP = 9,
    SRD_RNR = 10,
    SRD_TOO_SHORT = 11,
    SRD_BAD_RESPONSE = 12,
    SRD_UNRESPONSIVE = 13,
    SRD_NO_AH_AT_PEER = 14,
    SRD_UNREACHABLE = 15,
    SRD_MISMATCH = 18,
};

/* A phrase for people, such as "the peer never answered". */
const char *srd_status_text(enum srd_status status);

/* Devices */

struct srd_device;

/* An extension is used in a context only if the devices at both ends have it turned on. */
enum srd_extension {
    SRD_EXTENSION_ECN = 1, /* The receiver echoes explicit congestion notification (ECN) marks. */
    /* The device serves READs and WRITEs with no state for their senders. A sender does not need
     * this bit, but an AH from srd_ah_create_stateless. */
    SRD_EXTENSION_STATELESS = 2,
};

/* The congestion controller of a device's outbound contexts. */
enum srd_controller {
    SRD_CC_DEFAULT, /* It needs to be told nothing about the network. */
    SRD_CC_NSCC,    /* Ultra Ethernet's sender-based controller. It needs link_rate and base_rtt. */
    SRD_CC_FIXED,   /* A constant window of fixed_window packets, as a baseline. */
};

struct srd_config {
    unsigned api_version;       /* SRD_API_VERSION. */
    struct srd_address address; /* The device's own. */
    uint32_t mtu;               /* The largest IP packet: 1280 or more. */
    uint32_t window;            /* The PSNs granted to each sender: 1 to SRD_MAX_WINDOW. */
    uint32_t paths;             /* The UDP source ports to spray over: 4 to SRD_MAX_PATHS. */
    uint32_t burst; /* The most packets in flight that leave in a row on one path: 1 to 64. */
    uint32_t max_contexts; /* The most contexts that it keeps as a receiver: 64 or more. */
    /* spec/timers.md defines the next six, and gives their bounds. */
    srd_time deadline;    /* How long a packet may go unanswered before its WR fails. */
    srd_time idle;        /* How long a receiver keeps an unused context. */
    srd_time rto_max;     /* The ceiling on the backoff between retransmissions. */
    srd_time ack_delay;   /* The longest that an ACK is held back. */
    srd_time rnr_min;     /* The first wait after "receiver not ready" (RNR). */
    srd_time rnr_max;     /* The longest such wait. */
    srd_time rto_min;     /* The least retransmission timeout. */
    srd_time queue_delay; /* Extra round-trip time that is not yet taken for congestion. */
    /* The rest is new in API version 2. Each member's default is zero. */
    uint32_t extensions;            /* The SRD_EXTENSION_ bits to ask for and to grant. */
    enum srd_controller controller; /* The next three are read only by the one that needs them. */
    uint32_t fixed_window;          /* In packets: 1 to SRD_MAX_WINDOW. */
    uint64_t link_rate;             /* The device's own, in bits a second: 1 Mb/s to 10 Tb/s. */
    srd_time base_rtt;              /* The longest route's round trip when idle: 1 us to 1 s. */
};

/* Everything but the address. The times suit a data centre's network and prompt calls. */
#define SRD_CONFIG_DEFAULT              \
    {                                   \
        .api_version = SRD_API_VERSION, \
        .mtu = 9000,                    \
        .window = 2048,                 \
        .paths = 64,                    \
        .burst = 1,                     \
        .max_contexts = 1 << 18,        \
        .deadline = 2 * SRD_SECOND,     \
        .idle = 10 * SRD_SECOND,        \
        .rto_max = 100 * SRD_MS,        \
        .rnr_min = 100 * SRD_US,        \
        .rnr_max = 10 * SRD_MS,         \
        .rto_min = 100 * SRD_US,        \
        .queue_delay = 0,               \
    }

/* Says what is wrong with a configuration, or gives NULL. */
const char *srd_config_problem(const struct srd_config *config);

/* All that a device needs from its host. None of these may call back into it. */
struct srd_env {
    void *context;                                 /* The first argument of each function. */
    void *(*allocate)(void *context, size_t size); /* Like malloc; it may return NULL. */
    void (*release)(void *context, void *block);   /* Like free. */
    uint64_t (*random)(void *context); /* Unpredictable: nonces and tokens come from here. */
    /* Reach the registered memory of a protection domain's owner; false if that fails. */
    bool (*read)(void *context, void *owner, uint64_t address, void *to, size_t size);
    bool (*write)(void *context, void *owner, uint64_t address, const void *from, size_t size);
};

/* EINVAL: see srd_config_problem, or a function is missing. ENOMEM. */
int srd_device_create(const struct srd_config *config, const struct srd_env *env,
                      struct srd_device **device);

/* Frees the device and every object in it, without completions or packets. */
void srd_device_destroy(struct srd_device *device);

/* The ECN codepoints (RFC 3168): the low two bits of IPv4's TOS byte or IPv6's traffic class. */
enum srd_ecn {
    SRD_NOT_ECT = 0, /* Not an ECN-capable transport. */
    SRD_ECT_1 = 1,   /* ECN-capable. libsrd does not send this one. */
    SRD_ECT_0 = 2,   /* ECN-capable. */
    SRD_CE = 3,      /* Congestion experienced: a switch has marked the packet. */
};

/* Takes one datagram from that IP address. Its UDP source port does not matter. */
void srd_device_input(struct srd_device *device, srd_time now, const uint8_t from_ip[16],
                      const uint8_t *datagram, size_t size);

/* The same, with the codepoint that it arrived with. SRD_EXTENSION_ECN needs this one. */
void srd_device_input_ecn(struct srd_device *device, srd_time now, const uint8_t from_ip[16],
                          const uint8_t *datagram, size_t size, enum srd_ecn ecn);

struct srd_datagram {
    struct srd_address to; /* The destination IP address and UDP port. */
    uint32_t path;         /* Below config.paths. Each path needs a UDP source port of its own. */
    size_t size;           /* How many of the bytes are used. */
    uint8_t bytes[SRD_MAX_PACKET]; /* The UDP payload. */
    enum srd_ecn ecn;              /* The codepoint to send it with. New in API version 2. */
};

/* Runs the timers and gives the next datagram to send, or false if there is none for now. */
bool srd_device_output(struct srd_device *device, srd_time now, struct srd_datagram *datagram);

/* After srd_device_output gave false: when to call it again, or SRD_NEVER. May be early. */
srd_time srd_device_deadline(const struct srd_device *device);

/* How many WRs have ever completed. An application should sleep only if its last calls of
 * srd_device_input and srd_device_output left this unchanged. */
uint64_t srd_device_completions(const struct srd_device *device);

/* spec/work-requests.md says what each counts. */
/* clang-format off */
#define SRD_COUNTERS(X) \
    X(tx_pkts) \
    X(tx_bytes) \
    X(rx_pkts) \
    X(rx_bytes) \
    X(rx_drops) \
    X(send_wrs) \
    X(send_bytes) \
    X(recv_wrs) \
    X(recv_bytes) \
    X(rdma_read_wrs) \
    X(rdma_read_bytes) \
    X(rdma_read_wr_err) \
    X(rdma_read_resp_bytes) \
    X(rdma_write_wrs) \
    X(rdma_write_bytes) \
    X(rdma_write_wr_err) \
    X(rdma_write_recv_bytes) \
    X(retrans_pkts) \
    X(retrans_bytes) \
    X(retrans_timeout_events) \
    X(impaired_remote_conn_events) \
    X(unresponsive_remote_events)
/* clang-format on */

struct srd_counters {
#define SRD_COUNTER_MEMBER(name) uint64_t name;
    SRD_COUNTERS(SRD_COUNTER_MEMBER)
#undef SRD_COUNTER_MEMBER
};

/* Valid, and kept up to date, as long as the device. */
const struct srd_counters *srd_device_counters(const struct srd_device *device);

/* Protection domains, memory regions and address handles */

struct srd_pd;

/* `owner` is handed to env.read and env.write. ENOMEM. */
int srd_pd_create(struct srd_device *device, void *owner, struct srd_pd **pd);

/* EBUSY while it has QPs, AHs or regions. */
int srd_pd_destroy(struct srd_pd *pd);

enum srd_access {
    SRD_LOCAL_WRITE = 1,
    SRD_REMOTE_WRITE = 2,
    SRD_REMOTE_READ = 4,
    /* Those two hold for stateless requests too, from any host that has the key. */
    SRD_STATELESS = 8,
};

/* One key serves as local and remote key. EINVAL: the range wraps, or unknown access. ENOMEM. */
int srd_region_register(struct srd_pd *pd, uint64_t address, uint64_t length, unsigned access,
                        uint32_t *key);

struct srd_region_config {
    uint64_t address; /* Of the first byte, as env.read and env.write understand it. */
    uint64_t iova;    /* The I/O virtual address, by which WRs and peers name that byte. */
    uint64_t length;  /* In bytes. */
    unsigned access;  /* Bits of enum srd_access. */
    uint32_t key;     /* Not 0. It should be hard to guess, and not one that was in use lately. */
};

/* Registers a region as a card's driver would, which chooses the key. New in API version 2.
 * EINVAL: as above, or the key is 0. EEXIST: the device has a region with that key. ENOMEM. */
int srd_region_create(struct srd_pd *pd, const struct srd_region_config *config);

/* From now on the device leaves that memory alone. EINVAL: no such key in this domain. */
int srd_region_deregister(struct srd_pd *pd, uint32_t key);

/* The same address gives the same AH, which lasts until it is destroyed as often as it was created.
 * EINVAL: port 0, or not the device's IP version. ENOMEM. */
int srd_ah_create(struct srd_pd *pd, const struct srd_address *address, uint32_t *ah);

/* The same for a second AH, whose READs and WRITEs the peer serves without keeping any state, if it
 * has that extension on. Otherwise they go as usual. A WRITE then takes about a round trip longer.
 * SENDs and immediate data are SRD_UNSUPPORTED. New in API version 2. */
int srd_ah_create_stateless(struct srd_pd *pd, const struct srd_address *address, uint32_t *ah);

/* The last one flushes the AH's pending WRs. EINVAL: no such AH in this domain. */
int srd_ah_destroy(struct srd_pd *pd, uint32_t ah);

/* How many WRs for the AH's peer wait for their turn, or for the congestion window. An application
 * with a queue of its own can keep this small. 0 if there is no such AH. New in API version 2. */
size_t srd_ah_backlog(const struct srd_pd *pd, uint32_t ah);

/* Completion queues */

enum srd_opcode {
    SRD_OP_SEND,
    SRD_OP_WRITE,
    SRD_OP_READ,
    SRD_OP_RECV,       /* in completions only */
    SRD_OP_RECV_WRITE, /* in completions only: a peer's WRITE with immediate data */
};

struct srd_completion {
    uint64_t id;            /* The id that the WR was posted with. */
    void *qp_context;       /* The context in its QP's configuration. */
    enum srd_opcode opcode; /* What kind of WR it was. */
    enum srd_status status; /* SRD_SUCCESS, or why it failed. */
    uint32_t length;        /* The message's length in bytes. */
    uint16_t qp_number;     /* The QP that it was posted to. */
    bool qp_destroyed;      /* If so, qp_number may by now be another QP's. */
    /* The rest is for receives that succeeded. */
    bool unsolicited;          /* If so, no receive WR was used, and id is 0. */
    bool has_immediate;        /* Whether `immediate` is valid. */
    uint32_t immediate;        /* The sender's immediate data. */
    uint32_t ah;               /* The sender's AH in this domain, or SRD_NO_AH. */
    struct srd_address source; /* The sender's address. */
    uint16_t src_qp;           /* The sender's QP. */
};

struct srd_cq;

/* A CQ cannot overflow: every WR brings the room for its completion. `depth` bounds unsolicited
 * completions, beyond which senders get RNR. EINVAL: depth 0 or above SRD_MAX_CQ_DEPTH. ENOMEM. */
int srd_cq_create(struct srd_device *device, uint32_t depth, struct srd_cq **cq);

/* Discards unread completions. EBUSY while a QP uses it. */
int srd_cq_destroy(struct srd_cq *cq);

/* Takes up to `capacity` completions, oldest first, which frees their WRs' queue slots. */
size_t srd_cq_poll(struct srd_cq *cq, struct srd_completion *completions, size_t capacity);

/* Queue pairs */

struct srd_qp;

enum srd_qp_state {
    SRD_QP_RESET,
    SRD_QP_INIT,  /* takes receive WRs */
    SRD_QP_RTR,   /* receives */
    SRD_QP_RTS,   /* and sends */
    SRD_QP_SQD,   /* receives and finishes earlier WRs, but holds new ones back */
    SRD_QP_ERROR, /* has flushed its WRs */
};

struct srd_qp_config {
    struct srd_cq *send_cq; /* Gets the completions of SENDs, WRITEs and READs. */
    struct srd_cq *recv_cq; /* Gets those of receives. It may be the same CQ. */
    uint32_t send_depth;    /* The most send WRs that are posted and not yet polled. */
    uint32_t recv_depth;    /* The same for receive WRs. */
    uint32_t qkey;          /* The Q_Key that packets for this QP must carry. */
    uint16_t number;        /* 0 lets the device choose. */
    bool unreliable;        /* Makes it an unreliable datagram (UD) QP. */
    bool unsolicited;       /* WRITEs with immediate data use no receive WR; the peer must agree. */
    void *context;          /* Comes back in completions. */
};

/* The QP starts in RESET. EINVAL: a depth is too large, or a CQ is missing or another device's.
 * EEXIST: the number is taken. ENOMEM. */
int srd_qp_create(struct srd_pd *pd, const struct srd_qp_config *config, struct srd_qp **qp);

/* Flushes pending WRs. Their completions, and unread ones, stay in the CQs as qp_destroyed. */
void srd_qp_destroy(struct srd_qp *qp);

uint16_t srd_qp_number(const struct srd_qp *qp);

/* RESET, INIT, RTR, RTS in turn; between RTS and SQD; from any state to RESET or ERROR, which both
 * flush. EINVAL for other moves. */
int srd_qp_set_state(struct srd_qp *qp, enum srd_qp_state state);

/* Takes a QP from RESET to RTS. EINVAL from another state. */
int srd_qp_start(struct srd_qp *qp);

void srd_qp_set_qkey(struct srd_qp *qp, uint32_t qkey);

/* For WRs posted from now on: 0 to 6, or SRD_RNR_FOREVER, which is the default. EINVAL. */
int srd_qp_set_rnr_retry(struct srd_qp *qp, unsigned count);

/* While it is busy, the QP answers as if it had no receive WR. For testing a peer. */
void srd_qp_set_busy(struct srd_qp *qp, bool is_busy);

/* Work requests */

/* A scatter-gather entry: one local buffer. */
struct srd_sge {
    uint64_t address; /* As env.read and env.write understand it, or in the region's IOVAs. */
    uint32_t length;  /* In bytes. */
    uint32_t key;     /* The key of a region that contains the buffer. */
};

struct srd_send_wr {
    uint64_t id;                /* Comes back in the completion. */
    enum srd_opcode opcode;     /* SRD_OP_SEND, SRD_OP_WRITE or SRD_OP_READ. */
    const struct srd_sge *sges; /* Their memory belongs to the device until the completion. */
    size_t sge_count;           /* The number of entries. */
    const void *inline_data;    /* For a SEND, in place of sges. It is copied at once. */
    size_t inline_size;         /* At most SRD_MAX_INLINE. */
    uint32_t ah;                /* Names the peer. */
    uint16_t dest_qp;           /* The QP at the peer. */
    uint32_t qkey;              /* That QP's Q_Key. */
    bool has_immediate;         /* Whether a SEND or WRITE carries `immediate`. */
    uint32_t immediate;         /* A value for the receiver's completion. */
    uint64_t remote_address;    /* READ and WRITE: the first byte in the peer's memory. */
    uint32_t rkey;              /* READ and WRITE: the key of the peer's region. */
};

/* Whether its opcode is one to post, with no more entries or inline data than that allows. */
bool srd_send_wr_is_valid(const struct srd_send_wr *request);

/* A bad AH, key, length or operation is not an error here but the status of the completion.
 * EINVAL: the QP is not in RTS or SQD, too many entries, or inline data that is not allowed.
 * ENOMEM: the queue is full, or memory ran out. */
int srd_post_send(struct srd_qp *qp, const struct srd_send_wr *request);

/* EINVAL: the QP is in RESET or ERROR, or too many entries. ENOMEM: as above. */
int srd_post_recv(struct srd_qp *qp, uint64_t id, const struct srd_sge *sges, size_t sge_count);

#ifdef __cplusplus
}
#endif

#endif
