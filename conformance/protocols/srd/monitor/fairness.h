/* Checks that QPs take turns in a context (SRD-WR-11).
 *
 * A QP counts as waiting only while its oldest pending WR is ready, because a device may work
 * through each QP in order. */
#ifndef MONITOR_FAIRNESS_H
#define MONITOR_FAIRNESS_H

#include "host_state.h"

struct qp;
struct wr;
struct outbound_context;

/* A QP's place among those that wait for a PSN to one peer. Starts zeroed. */
struct turn {
    GList link;
    GQueue *queue;    /* that the link is in, or NULL */
    uint64_t since;   /* the host's count of new PSNs when the wait began */
    uint64_t changes; /* tells a check that is due whether it is still wanted */
};

/* The QP's oldest WR, or whether that is ready, may have changed. Its wait starts again. */
void fairness_restart(struct host_state *host, struct qp *qp);

/* The WR has got a new PSN. */
void fairness_on_new_psn(struct host_state *host, struct outbound_context *context, struct wr *wr);

#endif
