/* What a sender keeps for one address, for as long as it has an AH for it. */
#ifndef PEER_H
#define PEER_H

#include "work.h"

/* The ready WRs of one QP for one peer. It exists only while there are some. */
struct flow {
    struct qp *qp;
    GQueue works;
    GList link;
    uint64_t turn_psns;
};

struct peer {
    struct device *device;
    struct srdlab_address address;
    size_t packet_limit;
    GQueue ahs;

    struct context *current; /* opening or active, or NULL */
    GQueue contexts;         /* that one, and the retired ones */
    uint64_t last_serial;
    bool has_echoed;     /* a GRANT has echoed a nonce */
    uint64_t used_until; /* a GRANT was last used before this time */

    GQueue flows; /* in the order of their turns */
    GHashTable *flows_by_qp;
    GHashTable *rnr_queues; /* by destination QP */
    uint64_t works;         /* pending send WRs */
    uint64_t rdma_works;
    struct alarm pump;
};

struct peer *peer_find(const struct device *device, const struct srdlab_address *address);

/* Finds it or makes it. */
struct peer *peer_obtain(struct device *device, const struct srdlab_address *address);

/* It has to be without WRs. */
void peer_free(struct peer *peer);

/* Has the sender look for something to send, before the current call returns. */
void peer_wake(struct peer *peer);

void peer_add_work(struct peer *peer, bool is_rdma);
void peer_remove_work(struct peer *peer, bool is_rdma);

/* Puts the WR in its flow. */
void peer_make_ready(struct work *work, bool is_first);

/* For work_stop_waiting. */
void peer_leave_flow(struct work *work);

/* The ready WR whose turn it is, or NULL. */
struct work *peer_next_work(const struct peer *peer);

/* Notes that this WR has got a PSN. */
void peer_use_turn(struct peer *peer);

/* The status of a WR that got no answer. */
enum status peer_silence_status(const struct work *work);

#endif
