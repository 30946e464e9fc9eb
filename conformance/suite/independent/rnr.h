/* WRs that wait to retry because the receiver was not ready (work-requests.md). */
#ifndef RNR_H
#define RNR_H

#include "peer.h"

GHashTable *rnr_table_new(void);

/* The WR was rejected with `rnr`. It waits for a retry, or completes. */
void rnr_rejected(struct work *work);

/* That destination QP has accepted a message. */
void rnr_accepted(struct peer *peer, uint64_t dest_qp);

/* The WR leaves its flow. */
void rnr_end_release(struct work *work);

/* Fails the waiting WRs, because an opening has failed. */
void rnr_fail_waiting(struct peer *peer);

#endif
