/* Retrying after "receiver not ready". Rejected WRs wait at a gate, one for each destination QP,
 * which lets a few through at growing intervals and opens up once that QP accepts again. A WR at a
 * gate has no PSN and is in no lane, so it holds nobody up (SRD-RNR-5). */
#ifndef SRD_RNR_H
#define SRD_RNR_H

#include "wr.h"

/* The WR has no flights left. Completes it, or keeps it for a retry. */
void srd_rnr_on_rejected(struct srd_wr *wr);

/* The WR's destination QP had a receive buffer for it. */
void srd_rnr_on_accepted(const struct srd_wr *wr);

#endif
