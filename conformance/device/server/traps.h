/* The device's side of <srd/trap.h>: it holds back chosen send WRs so that faults can be injected.
 * It serves the QPs of every kind of client. */
#ifndef DEVICE_TRAPS_H
#define DEVICE_TRAPS_H

#include "device/abi/abi.h"

#include <sys/queue.h>

/* What the traps know of a QP. Its owner embeds it. */
struct trapped_qp {
    LIST_ENTRY(trapped_qp) link;
    struct srd_qp *qp;
    /* The number of forced RNR periods that are in effect. They may overlap. */
    int busy_requests;
    bool is_exempt;         /* No trap catches its WRs. */
    const char **violation; /* where to say that a WR which was held back could not be posted */
};

struct traps {
    int socket; /* on which caught WRs are reported, or -1 */
    struct srd_trap set[SRD_MAX_TRAPS];
    uint64_t counts[SRD_MAX_TRAPS];
    unsigned end; /* above the number of every trap that is set */
    uint64_t catches;
    TAILQ_HEAD(, caught) caught;
    LIST_HEAD(, trapped_qp) qps;
};

void traps_init(struct traps *traps);
void traps_close(struct traps *traps);

/* These return 0 or an errno value. */
int traps_open(struct traps *traps, int *descriptor);
int traps_set(struct traps *traps, uint32_t number, const struct srd_trap *trap);
int traps_release(struct traps *traps, uint64_t id, uint32_t status, bool is_sent);

/* Begins or ends a period in which a QP answers with RNR. */
int traps_set_busy(struct traps *traps, uint16_t qp_number, bool is_busy);

void traps_add_qp(struct traps *traps, struct trapped_qp *qp);

/* Posts the caught WRs of a QP that is about to be flushed. */
void traps_release_qp(struct traps *traps, const struct trapped_qp *qp);

/* Does that too. */
void traps_remove_qp(struct traps *traps, struct trapped_qp *qp);

/* Calls srd_post_send, unless a trap catches the WR. `peer` is the address of its AH. */
int traps_post(struct traps *traps, struct trapped_qp *qp, const struct srd_send_wr *wr,
               const struct srd_address *peer);

/* Replaces a completion's status with the one that was forced on its WR, if any. */
void traps_override_status(struct srd_completion *completion);

#endif
