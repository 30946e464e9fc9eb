/* A pending SEND, WRITE or READ. */
#ifndef WORK_H
#define WORK_H

#include "objects.h"

struct work {
    /* What was asked for */
    uint64_t id;
    enum packet_type type;
    struct qp *qp;
    struct ah *ah;
    uint64_t dest_qp;
    uint64_t qkey;
    uint64_t immediate; /* or SRDLAB_NONE */
    uint64_t remote_address;
    uint64_t rkey;
    uint8_t *bytes;
    uint64_t length;
    bool wants_digest;
    bool has_valid_lkey;
    GList qp_link;
    GList ah_link;

    /* Where it waits: in at most one of a flow, an RNR queue and its QP's held WRs */
    GQueue *queue;
    GList queue_link;
    struct flow *flow;
    struct rnr_queue *released_by; /* set while a retry waits in a flow */

    /* How far it is */
    uint64_t context_serial; /* of the context in which it began, or 0 */
    uint64_t offset;         /* the first byte that has no PSN */
    bool is_all_sent;
    GQueue unresolved; /* struct sent_packet */
    enum status rejection;
    uint64_t rnr_retries;
    uint64_t rnr_at;
};

/* The part of a WR that one packet carries. */
struct piece {
    uint64_t offset;
    uint64_t size;
    bool is_last;
};

/* Copies `wanted`, and owns its bytes. */
struct work *work_new(const struct work *wanted);

/* Gives up its PSNs, and frees it. */
void work_complete(struct work *work, enum status status);

void work_wait_in(struct work *work, GQueue *queue, bool is_first);
void work_stop_waiting(struct work *work);

/* The next piece, for packets of at most `packet_limit` bytes. A SEND's may not fit. */
struct piece work_next_piece(const struct work *work, size_t packet_limit);

/* Whether that piece makes a receive completion. */
bool work_piece_is_message(const struct work *work, struct piece piece);

/* The fields of the packet that come from the WR. */
struct packet work_packet(const struct work *work, struct piece piece);

#endif
