/* Ends WRs before their verdicts have come: on a timeout, a reset, a flush or a local error. */
#ifndef SRD_TRANSPORT_ABORT_H
#define SRD_TRANSPORT_ABORT_H

#include "transport/wr.h"

/* Gives up the WR's unresolved PSNs, if it has any, and completes it. */
void srd_abort_wr(struct srd_wr *wr, enum srd_status status);

/* Aborts every WR that is queued in one of the peer's flows. */
void srd_abort_waiting_wrs(struct srd_peer *peer, enum srd_status status);

#endif
