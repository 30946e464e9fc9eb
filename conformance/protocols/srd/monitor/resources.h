/* A host's QPs, AHs, regions and receive WRs, and the verdicts that they allow (SRD-RCV-5). */
#ifndef MONITOR_RESOURCES_H
#define MONITOR_RESOURCES_H

#include "host_state.h"

struct qp {
    struct key key; /* the handle */
    uint64_t number;
    uint64_t qkey;
    uint64_t rnr_retry;
    bool unreliable;
    bool unsolicited;
    bool usable; /* false once it is destroyed or has failed */

    uint64_t posted;    /* receive WRs, since it was created */
    uint64_t used;      /* receive WRs that have completed */
    uint64_t taken;     /* receive WRs in use by its verdicts, which may precede completions */
    uint64_t undecided; /* packets that may have used one, and have no verdict yet */
    uint64_t shortest;  /* the length of the shortest receive WR */
    uint64_t last_posted_at;
};

struct ah {
    struct key key; /* the handle */
    struct srdlab_address address;
    uint64_t created_at;
};

/* The verdict that a packet should get, as far as the state at its arrival decides it. */
struct prediction {
    uint64_t at;      /* when it arrived */
    uint64_t verdict; /* unless the receive WRs decide otherwise */
    bool is_read;
    struct qp *needs_wr_of; /* NULL if it needs no receive WR */
    uint64_t wrs_posted;    /* receive WRs that the host must have known of */
    uint64_t size;
};

struct resources *resources_new(void);
void resources_free(struct resources *resources);

void resources_on_call(struct host_state *host, const struct srdlab_request *request,
                       const struct srdlab_reply *reply);

/* By handle; NULL if there never was one. */
struct qp *resources_qp(const struct host_state *host, uint64_t handle);
const struct ah *resources_ah(const struct host_state *host, uint64_t handle);

/* The QP that passes step 8 of the receive checks, or NULL. */
struct qp *resources_destination(const struct host_state *host, const struct wire_packet *packet);

/* Checks which AH a receive completion names. */
void resources_check_source(struct host_state *host, const struct srdlab_event *received);

/* Checks a receive completion's use of a WR. */
void resources_use_receive(struct host_state *host, struct qp *qp,
                           const struct srdlab_event *received);

/* `grant` is that of the packet's context. Each prediction must be checked or dropped, once. */
struct prediction prediction_make(struct host_state *host, const struct host_packet *decoded,
                                  const struct wire_packet *grant);
void prediction_check(struct host_state *host, struct prediction *prediction, uint64_t verdict,
                      const char *psn);
void prediction_drop(const struct host_state *host, struct prediction *prediction);

#endif
