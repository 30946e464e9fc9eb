/* A small RoCE device for virtual time. It exists to test the profile `roce`: the suite has to pass
 * it as it is, and to catch each mistake that ../faults/roce.toml plants in it. It shares no code
 * with the monitor. */
#ifndef ROCE_ENDPOINT_H
#define ROCE_ENDPOINT_H

#include "packet.h"

#include <glib.h>

enum {
    FOREVER = 7, /* as a count of retries */
    MOST_FETCHES = 16,
    WORD = 8, /* the size of an atomic */
};

/* Those of libibverbs. */
enum status {
    SUCCESS = 0,
    FLUSHED = 5,
    INVALID_REQUEST = 9,
    REMOTE_ACCESS = 10,
    REMOTE_OPERATION = 11,
    RETRY_EXCEEDED = 12,
    RNR_RETRY_EXCEEDED = 13,
};

struct region {
    uint64_t handle;
    uint32_t rkey;
    uint64_t address;
    GByteArray *bytes;
    bool is_readable;
    bool is_writable;
};

struct wr {
    struct srdlab_request request;
    enum operation operation;
    GByteArray *bytes; /* to send, or as far as they were fetched */
    uint64_t operands[2];
    uint32_t length;
    uint32_t psn;
    uint32_t packets;
};

struct requester {
    GQueue wrs;
    uint32_t next_free;  /* the PSN for the next WR */
    uint32_t unanswered; /* the oldest PSN */
    uint32_t next;       /* to send */
    uint32_t unsent;     /* the first that was never sent */
    uint64_t retries;
    uint64_t rnr_retries;
    bool has_gone_back;  /* for an implied NAK, since the latest progress */
    uint64_t timeout_at; /* these two may be SRDLAB_NEVER */
    uint64_t rnr_ends_at;
};

/* A READ or an atomic that may come again. */
struct fetch {
    uint32_t psn;
    uint32_t packets;
    uint64_t original;
};

struct responder {
    GQueue buffers; /* of struct srdlab_request */
    uint32_t expected;
    uint32_t msn;
    uint32_t ack_psn; /* of the latest request that is no READ */
    bool has_sent_nak;
    enum operation open; /* of the message that is half received, or NO_OPERATION */
    GByteArray *message;
    struct packet write; /* its First packet */
    uint32_t written;
    struct fetch fetches[MOST_FETCHES];
    uint64_t fetch_count;
};

struct qp {
    struct device *device;
    uint64_t handle;
    uint32_t number;
    struct srdlab_request attributes;
    enum {
        QP_INIT,
        QP_READY,
        QP_ERROR
    } state;
    struct requester requester;
    struct responder responder;
};

struct device {
    struct srdlab_address address;
    uint64_t now;
    struct srdlab_reply *reply; /* to the current request */
    bool has_emitted;
    uint32_t next_number; /* for QPs and keys */
    GPtrArray *qps;
    GPtrArray *regions;
};

static inline bool is_fetch(enum operation operation)
{
    return operation == READ || operation == ATOMIC;
}

static inline uint32_t packets_for(const struct qp *qp, uint32_t length)
{
    return length == 0 ? 1 : (length - 1) / (uint32_t)qp->attributes.path_mtu + 1;
}

/* device.c */
void qp_send(struct qp *qp, struct packet packet);
void qp_report(struct qp *qp, struct srdlab_event event);
void qp_fail(struct qp *qp);

/* NULL unless that key gives that access to those bytes. */
uint8_t *device_memory(const struct device *device, uint32_t rkey, uint64_t address,
                       uint32_t length, bool writes);

/* requester.c */
void requester_start(struct qp *qp);
void requester_post(struct qp *qp, const struct srdlab_request *request);
void requester_take(struct qp *qp, const struct packet *response);
void requester_run_timers(struct qp *qp);
void requester_flush(struct qp *qp);

/* responder.c */
void responder_start(struct qp *qp);
void responder_take(struct qp *qp, const struct packet *request);
void responder_flush(struct qp *qp);

#endif
