/* The monitor's model of one device. PSNs here are extended to 64 bits, so that they do not wrap.
 */
#ifndef ROCE_MODEL_H
#define ROCE_MODEL_H

#include "common/text.h"
#include "protocols/monitor/monitor.h"
#include "protocols/roce/codec/fields.h"

/* How long a QP may stay silent while it owes something, besides its latency. */
#define LONGEST_SILENCE (100 * MILLISECOND)

/* The latest unusual packet that a QP got. If the QP then goes wrong, that is the likely reason. */
struct cause {
    const char *rule; /* NULL if there is none */
    const char *what; /* follows "after" */
};

enum {
    CHANGES_KEPT = 64,
};

struct region {
    struct key key; /* its handle */
    uint64_t rkey;
    uint64_t address;
    uint64_t size;
    uint8_t *bytes;
    bool *is_unknown; /* for each byte */
    bool is_readable;
    bool is_writable;
    bool is_forgotten; /* all of it is unknown */
    uint64_t changes;  /* counts the writes to it */
    struct {
        uint64_t offset;
        uint64_t size;
    } latest[CHANGES_KEPT]; /* a ring of them */
};

/* A request packet that the responder has to carry out. */
struct accepted {
    uint64_t psn;
    uint64_t end; /* the PSN after it and its responses */
    enum roce_operation operation;
    uint32_t msn;     /* after it */
    uint64_t address; /* from here on, for a READ or an atomic */
    uint64_t rkey;
    uint64_t length;
    struct region *region; /* NULL for an empty READ */
    uint64_t changes;      /* of that, when the request arrived */
    uint64_t original;     /* what an atomic found */
    bool knows_original;
    struct cause cause;    /* that stood when it arrived; this is for every request */
    uint64_t fetch_number; /* counts the READs and atomics */
    uint64_t repeated_at;  /* the highest PSN of a duplicate, or 0 */
};

enum obligation_kind {
    OWES_ACK, /* that covers the PSN */
    OWES_ANY_RESPONSE,
    OWES_DATA, /* the response to a READ or an atomic that has that PSN */
    OWES_NAK,
};

struct obligation {
    enum obligation_kind kind;
    uint64_t psn;
    uint64_t time;
    const char *rule;
    const char *request; /* follows "did not answer" */
    uint64_t first_psn;  /* of OWES_DATA: where its packets begin */
    uint64_t packets;    /* that are still to come */
};

struct buffer {
    uint64_t id;
    uint64_t length;
    uint64_t serial; /* of the event that posted it */
    /* Once a message is for it. */
    GByteArray *data;
    uint64_t immediate;
    uint64_t written;
    uint64_t time;
};

struct arrival {
    struct wire_packet packet; /* its body follows the struct */
    uint64_t serial;
    uint64_t time;
};

struct responder {
    uint64_t first;
    uint64_t expected;
    uint32_t msn;
    GArray *accepted;
    uint64_t fetches;
    bool has_duplicates;
    struct cause cause;

    /* The message that is half received. */
    enum roce_operation open; /* or ROCE_UNKNOWN */
    struct buffer *filling;
    struct accepted write; /* its RETH, with `address` moved on */
    uint64_t write_left;

    /* The first of these found no buffer. Only the device's next output can tell whether it was
     * refused, or met a buffer that was posted meanwhile. */
    GQueue waiting;
    GQueue buffers;
    GQueue deliveries; /* the buffers that are full */

    bool has_sent_nak;    /* for the expected PSN */
    bool is_after_rnr;    /* a sequence NAK is then the device's choice */
    GArray *allowed_naks; /* of uint64_t: the PSNs of sequence NAKs that have a cause */
    uint64_t fatal;       /* a bit for each verdict that the expected PSN may get, or 0 */
    GQueue obligations;
    uint64_t active_at; /* of its latest output */
    uint64_t highest_ack;
    uint64_t answered;    /* the PSN after those that responses have covered */
    uint64_t written_psn; /* after the latest request that changed memory */
    uint64_t written_at;
};

struct wr {
    struct srdlab_request request; /* its data is in `data` */
    GBytes *data;
    enum roce_operation operation;
    uint64_t length;
    uint64_t psn;
    uint64_t end;
    uint64_t sent_at;   /* the earliest that its first packet last left */
    uint8_t *fetched;   /* these two are for a READ or an atomic */
    bool *has_response; /* for each PSN */
    bool was_repeated;
    uint64_t fatal; /* the verdict of a NAK that ends it, or 0 */
};

struct requester {
    uint64_t first;
    GPtrArray *wrs;
    guint completed;
    uint64_t unsent;     /* the first PSN that it has not sent */
    uint64_t next;       /* the PSN after its latest packet */
    uint64_t covered;    /* the PSN after those that any response has passed */
    uint64_t unanswered; /* the first that is not, or that lacks its response */
    uint64_t in_order;   /* the same for a device that drops each response behind a gap */
    struct cause cause;

    uint64_t retries;        /* how often it has gone back, or was told to */
    uint64_t silent_retries; /* how often it has gone back since the latest response */
    uint64_t rnr_naks;
    bool has_had_response;
    bool has_had_nak; /* of any kind, or an implied one */
    bool may_fail;    /* it has had a fatal NAK */
    uint64_t active_at;
    uint64_t rnr_psn;  /* 0 unless it has to wait */
    bool is_rnr_first; /* nothing before that NAK has made it go back */
    uint64_t rnr_from;
    uint64_t rnr_until;
    uint64_t rnr_wait;
};

struct qp {
    struct device *device;
    uint64_t handle;
    uint64_t number;
    struct srdlab_request attributes; /* its `connect_qp` */
    bool is_connected;
    bool is_in_error;
    bool was_failed_by_call; /* so that a WR may still have succeeded just before */
    bool is_unchecked;       /* something happened whose outcome the rules leave open */
    struct requester requester;
    struct responder responder;
};

struct device {
    struct checker checker;
    uint64_t earliest; /* of the current event */
    uint64_t serial;
    uint64_t latency;
    GPtrArray *qps;
    GHashTable *regions;
    GHashTable *abandoned;    /* the ids of WRs whose connection is gone */
    GHashTable *former_peers; /* by address and QP number */
};

static inline uint64_t extend(uint64_t near, uint64_t psn)
{
    return near + (uint64_t)(int64_t)roce_distance(near, psn);
}

static inline bool is_fetch(enum roce_operation operation)
{
    return operation == ROCE_READ || operation == ROCE_ATOMIC;
}

#define SENT_PSN(qp, psn) (wire_psn_name(psn, (qp)->requester.first).text)
#define RECEIVED_PSN(qp, psn) (wire_psn_name(psn, (qp)->responder.first).text)

/* Like CHECK. A violation is of the cause's rule, if there is a cause, and ends the QP's checks. */
#define CHECK_QP(qp, cause, rule, holds, ...)                                               \
    check_result((holds) ? (checker_count(&(qp)->device->checker, rule, VISIBLE_ALL), true) \
                         : (qp_violation(qp, cause, rule, __VA_ARGS__), false))
#define NO_CAUSE ((struct cause){0})

void qp_violation(struct qp *qp, struct cause cause, const char *rule, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* Notes the cause, and counts a check of its rule. */
void qp_note(struct qp *qp, struct cause *latest, const char *rule, const char *what);

void qp_stop_checking(struct qp *qp);

/* Whether the QP has been silent for too long since that time. */
bool qp_is_overdue(const struct qp *qp, uint64_t since);

const char *roce_packet_name(const struct wire_packet *packet);
const char *roce_verdict_phrase(uint64_t verdict);

/* requests.c */
void responder_init(struct responder *responder, uint64_t psn);
void responder_clear(struct responder *responder);
void responder_add_buffer(struct qp *qp, const struct srdlab_request *recv);
void responder_take_request(struct qp *qp, const struct wire_packet *request);
struct accepted *responder_find(const struct responder *responder, uint64_t psn);
void buffer_free(void *buffer);

/* These two settle the first request that is waiting. The first is false if it cannot be accepted.
 */
bool responder_accept_waiting(struct qp *qp);
void responder_refuse_waiting(struct qp *qp);

/* responses.c */
void responder_check_response(struct qp *qp, const struct wire_packet *response);
void responder_check_delivery(struct qp *qp, const struct srdlab_event *received);
void responder_check_time(struct qp *qp);

/* regions.c */
GHashTable *regions_new(void);
void regions_register(struct device *device, const struct srdlab_request *request,
                      const struct srdlab_reply *reply);
void regions_deregister(struct device *device, uint64_t handle);

/* NULL unless that key gives that access to those bytes. */
struct region *regions_find(const struct device *device, uint64_t rkey, uint64_t address,
                            uint64_t length, bool writes);

/* Bytes of NULL are unknown ones. */
void regions_write(struct region *region, uint64_t address, const uint8_t *bytes, uint64_t size);
void regions_forget(struct device *device);

/* Whether those bytes may have been written since the region had that many `changes`. */
bool regions_has_changed(const struct region *region, uint64_t address, uint64_t size,
                         uint64_t changes);

/* The offset of the first byte that is known to differ, or NEVER. */
uint64_t regions_differs_at(const struct region *region, uint64_t address,
                            struct srdlab_bytes bytes);

/* Carries out an atomic, and returns whether the original value is known. */
bool regions_apply_atomic(struct region *region, const struct wire_packet *atomic,
                          uint64_t *original);
void regions_check_peek(struct device *device, const struct srdlab_request *peek,
                        struct srdlab_bytes bytes);

/* requester.c */
void requester_init(struct requester *requester, uint64_t psn);
void requester_clear(struct requester *requester);
void requester_add_wr(struct qp *qp, const struct srdlab_request *request);
void requester_take_response(struct qp *qp, const struct wire_packet *response);
struct wr *requester_find(const struct requester *requester, uint64_t psn);

/* transmissions.c */
void requester_check_request(struct qp *qp, const struct wire_packet *request);
void requester_check_time(struct qp *qp);

/* completions.c */
void requester_check_completion(struct qp *qp, const struct srdlab_event *completed);

#endif
