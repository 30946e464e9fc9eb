/* The life of an outbound context, which is the first state machine of spec/contexts.md.
 *
 * A context is created when a WR waits for a peer that has none. It sends OPENs until a GRANT makes
 * it active. It retires well before the receiver could have forgotten it, and ends at once if the
 * receiver sends a RESET. An active context that is idle becomes dormant (dormant.h). */
#ifndef SRD_TRANSPORT_LIFECYCLE_H
#define SRD_TRANSPORT_LIFECYCLE_H

#include "transport/outbound.h"

/* Has a context look at the peer's waiting WRs, and opens one if there is none. */
void srd_lifecycle_wake_peer(struct srd_peer *peer);

/* Builds an opening context's OPEN and returns true, if one is due. If no WR waits for the context
 * any more, it destroys the context instead. */
bool srd_lifecycle_next_open(struct srd_outbound *context, struct srd_datagram *datagram);

/* Both return false if the packet was ignored. */
bool srd_lifecycle_on_grant(struct srd_device *device, const struct srd_address *from,
                            const struct srd_packet *grant);
bool srd_lifecycle_on_reset(struct srd_device *device, const struct srd_address *from,
                            const struct srd_packet *reset);

#endif
