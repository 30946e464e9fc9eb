/* The way into the sender: queues a send WR, and makes sure that something will send it. */
#ifndef SRD_TRANSPORT_SUBMIT_H
#define SRD_TRANSPORT_SUBMIT_H

#include "transport/wr.h"

/* Takes a new WR that has passed the local checks. */
void srd_submit_wr(struct srd_wr *wr);

/* Takes back a WR that had to pause, for an RNR or for the verdicts on its earlier packets. */
void srd_resubmit_wr(struct srd_wr *wr);

#endif
