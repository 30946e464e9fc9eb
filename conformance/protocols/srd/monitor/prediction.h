/* The verdicts that a host's QPs, AHs, regions and receive WRs allow for a packet (SRD-RCV-5). */
#ifndef MONITOR_PREDICTION_H
#define MONITOR_PREDICTION_H

#include "resources.h"

/* The verdict that a packet should get, as far as the state at its arrival decides it. */
struct prediction {
    uint64_t at;         /* when it arrived */
    uint64_t verdict;    /* unless the receive WRs decide otherwise */
    enum wire_type type; /* as wire_plain_type gives it */
    bool is_stateless;
    bool lacks_stateless_access; /* in the region that it names */
    bool is_unsolicited;
    bool is_open;        /* until it is checked or dropped */
    bool needs_wr;       /* of `qp` */
    struct qp *qp;       /* NULL if it fails step 8 */
    uint64_t wrs_posted; /* receive WRs that the host must have known of */
    uint64_t size;
    const struct memory *memory; /* that a READ or WRITE names, if it holds all the bytes */
    uint64_t offset;
    struct placement *placement; /* of such a WRITE */
};

/* `grant` is that of the packet's context. Each prediction must be checked or dropped. To drop one
 * that is zeroed or has been checked does nothing. */
struct prediction prediction_make(struct host_state *host, const struct host_packet *decoded,
                                  const struct wire_packet *grant);

/* `body` is that of a RESPONSE. `psn` is for the message. */
void prediction_check(struct host_state *host, struct prediction *prediction, uint64_t verdict,
                      struct srdlab_bytes body, const char *psn);

/* The host has answered a request without coming to its QP and region, and so has placed nothing.
 */
void prediction_refuse(struct host_state *host, struct prediction *prediction, uint64_t verdict);
void prediction_drop(struct host_state *host, struct prediction *prediction);

#endif
