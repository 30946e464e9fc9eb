/* Chooses which of the WRs that wait for a peer gets the next packet.
 *
 * The peer's flows are served round robin, one packet each (SRD-WR-11). Within a flow, new WRs
 * alternate with resumed ones, so that neither kind starves the other (SRD-RNR-4, SRD-RNR-5). */
#ifndef SRD_TRANSPORT_SCHEDULER_H
#define SRD_TRANSPORT_SCHEDULER_H

#include "transport/wr.h"

/* Queues a new WR in its flow. */
void srd_scheduler_add(struct srd_wr *wr);

/* Queues a WR that had to pause. */
void srd_scheduler_resume(struct srd_wr *wr);

/* Returns the WR whose turn it is, which stays queued, or NULL. */
struct srd_wr *srd_scheduler_next_wr(struct srd_peer *peer);

/* Moves a flow that has sent a packet to the back of its peer's flows. */
void srd_scheduler_end_turn(struct srd_flow *flow);

/* Returns a queued WRITE that has begun in the stateless context with that serial, or NULL. */
struct srd_wr *srd_scheduler_find_leased(const struct srd_peer *peer, uint64_t context_serial);

/* Counts the queued WRs, in linear time. */
size_t srd_scheduler_backlog(const struct srd_peer *peer);

#endif
