/* Retries the WRs that were rejected with "receiver not ready" (RNR).
 *
 * They wait in an RNR queue, one for each destination QP. The queue retries a few at a time, with
 * exponential backoff, and two for each WR that the QP accepts, so that the rate doubles as in slow
 * start. A WR that waits here has no PSN and is queued in no flow, so it blocks no other WR
 * (SRD-RNR-5). */
#ifndef SRD_TRANSPORT_RNR_H
#define SRD_TRANSPORT_RNR_H

#include "transport/wr.h"

/* For device->rnr_queues. */
srd_address_fn srd_rnr_queue_address;

/* Queues the WR for a retry, or fails it if it has no retries left. */
void srd_rnr_on_rejected(struct srd_wr *wr);

/* Retries can pile up in their flows behind a full window, and must not then leave all at once. If
 * this WR is one too many, it goes back to its queue, and the result is true. */
bool srd_rnr_hold_back(struct srd_wr *wr);

/* Notes that a WR which needed a retry has sent a packet. */
void srd_rnr_on_retried(struct srd_wr *wr);

/* Notes that the WR's destination QP had a receive buffer for it. */
void srd_rnr_on_accepted(const struct srd_wr *wr);

#endif
