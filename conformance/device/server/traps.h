/* The device's side of <srd/trap.h>: it holds back chosen send WRs so that faults can be injected.
 * Nothing is caught for a client whose `traps` is NULL. */
#ifndef DEVICE_TRAPS_H
#define DEVICE_TRAPS_H

#include "client.h"

#include <sys/queue.h>

struct traps {
    int socket; /* on which caught WRs are reported, or -1 */
    struct srd_trap set[SRD_MAX_TRAPS];
    uint64_t counts[SRD_MAX_TRAPS];
    unsigned end; /* above the number of every trap that is set */
    uint64_t catches;
    TAILQ_HEAD(, caught) caught;
};

void traps_init(struct traps *traps);

/* These return 0 or an errno value. */
int traps_open(struct traps *traps, int *descriptor);
int traps_set(struct traps *traps, uint32_t number, const struct srd_trap *trap);
int traps_release(struct traps *traps, uint64_t id, uint32_t status, bool is_sent);

/* Calls srd_post_send, unless a trap catches the WR. */
int traps_post(struct client *client, struct client_qp *qp, const struct srd_send_wr *wr);

/* Posts the caught WRs of a QP that is about to be flushed. */
void traps_release_qp(struct client *client, const struct client_qp *qp);

/* Replaces a completion's status with the one that was forced on its WR, if any. */
void traps_override_status(struct srd_completion *completion);

#endif
