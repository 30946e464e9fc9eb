/* Checks a QP's use of its receive WRs, and waits for its receive completions while the application
 * does not read them. */
#ifndef MONITOR_RECEIVE_QUEUE_H
#define MONITOR_RECEIVE_QUEUE_H

#include "host_state.h"

struct qp;

struct receive_queue {
    GQueue wrs;         /* that are pending, oldest first */
    uint64_t posted;    /* since the QP was created */
    uint64_t used;      /* WRs that have completed */
    uint64_t taken;     /* WRs in use by its verdicts, which may precede completions */
    uint64_t undecided; /* packets that may have used one, and have no verdict yet */
    uint64_t shortest;  /* the length of the shortest WR */
    uint64_t last_posted_at;
    uint64_t longest_message; /* among those whose completions may still come */
    uint64_t last_message_at;
    uint64_t too_long_due; /* its verdicts of too_short whose completions are due */
    uint64_t too_long_completions;
    bool is_paused;
    uint64_t resumed_at; /* or NEVER */
    GArray *postponed;   /* of struct timed_event: checks that wait for the pause to end */
};

struct receive_queue receive_queue_new(void);
void receive_queue_clear(struct receive_queue *queue);

void receive_queue_post(struct host_state *host, struct qp *qp,
                        const struct srdlab_request *request);
void receive_queue_flush(struct host_state *host, struct qp *qp);
void receive_queue_pause(struct host_state *host, struct qp *qp, bool is_paused);

/* For a check that a completion has come. If the application may not have read it yet, this runs
 * the check again later, and returns true. `qp` may be NULL. */
bool receive_queue_postpones(struct host_state *host, struct qp *qp, struct timed_event check);

/* A SEND or UD packet of that size has arrived for the QP. */
void receive_queue_on_message(struct host_state *host, struct qp *qp, uint64_t size);

/* The host has shown the verdict `too_short` for a SEND that arrived at that time. */
void receive_queue_on_too_short(struct host_state *host, struct qp *qp, uint64_t arrived_at);

void receive_queue_on_completion(struct host_state *host, struct qp *qp,
                                 const struct srdlab_event *received);

#endif
