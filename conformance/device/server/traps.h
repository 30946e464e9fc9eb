/* The device's side of <srd/trap.h>. Where there is no struct traps, nothing is caught. */
#ifndef DEVICE_TRAPS_H
#define DEVICE_TRAPS_H

#include "client.h"

#include <sys/queue.h>

struct traps {
    int socket; /* or -1 */
    struct srd_trap set[SRD_MAX_TRAPS];
    uint64_t counts[SRD_MAX_TRAPS];
    unsigned end; /* above every one that is set */
    uint64_t catches;
    TAILQ_HEAD(, caught) caught;
};

void traps_init(struct traps *traps);

/* These give 0 or an errno value. */
int traps_open(struct traps *traps, int *descriptor);
int traps_set(struct traps *traps, uint32_t number, const struct srd_trap *trap);
int traps_release(struct traps *traps, uint64_t id, uint32_t status, bool is_sent);

/* srd_post_send, unless a trap catches the WR. */
int traps_post(struct client *client, struct client_qp *qp, const struct srd_send_wr *wr);

/* Posts what was caught of a QP that is about to flush. */
void traps_release_qp(struct client *client, const struct client_qp *qp);

/* Gives a completion the status that its WR was released with. */
void traps_override_status(struct srd_completion *completion);

#endif
