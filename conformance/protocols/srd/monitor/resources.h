/* A host's QPs, AHs and regions. */
#ifndef MONITOR_RESOURCES_H
#define MONITOR_RESOURCES_H

#include "fairness.h"
#include "receive_queue.h"

struct qp {
    struct key key; /* the handle */
    uint64_t number;
    uint64_t qkey;
    uint64_t rnr_retry;
    uint64_t domain;
    uint64_t state; /* an enum srdlab_qp_state */
    bool unreliable;
    bool unsolicited;
    bool usable;          /* false once it is destroyed or has failed */
    bool has_had_failure; /* of a WR */
    bool has_own_cq;
    GQueue send_wrs; /* that are pending, oldest first */
    struct turn turn;
    struct receive_queue receives;
};

struct ah {
    struct key key; /* the handle */
    struct srdlab_address address;
    uint64_t domain;
    uint64_t created_at;
    bool is_stateless;
    bool may_live_on; /* it is destroyed, but the host may share it with another for its address */
    GQueue send_wrs;  /* that are pending, oldest first */
};

struct region {
    struct key key; /* the handle */
    uint64_t address;
    uint64_t length;
    uint64_t domain;
    bool readable; /* both are false once it is deregistered */
    bool writable;
    bool has_stateless_access;
    struct memory *memory;
};

struct resources *resources_new(void);
void resources_free(struct resources *resources);

void resources_on_call(struct host_state *host, const struct srdlab_request *request,
                       const struct srdlab_reply *reply);

/* When a QP, AH or region was last created, changed or destroyed. */
uint64_t resources_changed_at(const struct host_state *host);

/* By handle; NULL if there never was one. */
struct qp *resources_qp(const struct host_state *host, uint64_t handle);
struct ah *resources_ah(const struct host_state *host, uint64_t handle);

/* How many QPs the host has had. */
uint64_t resources_qp_count(const struct host_state *host);

/* The QP that passes step 8 of the receive checks, or NULL. */
struct qp *resources_destination(const struct host_state *host, const struct wire_packet *packet);

/* Whether the QP's domain has an AH for that address. */
bool resources_has_ah(const struct host_state *host, const struct qp *qp,
                      const struct srdlab_address *address);

/* The region that the packet's R_Key names or last named, if it holds all the packet's bytes. */
const struct region *resources_region_of(const struct host_state *host,
                                         const struct wire_packet *packet);

/* Checks which AH a receive completion names. */
void resources_check_source(struct host_state *host, const struct qp *qp,
                            const struct srdlab_event *received);

#endif
