/* The requester's side of spec/stateless.md: it gives each WRITE packet a lease, and holds the WR's
 * outcome back until the responder's clock shows that its leases are over. */
#ifndef SRD_TRANSPORT_LEASE_H
#define SRD_TRANSPORT_LEASE_H

#include "transport/sent_packet.h"

/* Makes the context a stateless one. Returns false if memory ran out. */
bool srd_lease_start(struct srd_outbound *context, const struct srd_packet *grant);

/* Fails the WRITEs that have begun in the context and have no unresolved PSN. It does nothing to an
 * ordinary context. */
void srd_lease_stop(struct srd_outbound *context);

/* Gives a request its cookie, and a STATELESS_WRITE its lease. */
void srd_lease_stamp(const struct srd_sent_packet *sent, struct srd_packet *request);

/* Takes a WRITE whose packets all have their verdicts, and completes it in due course. */
void srd_lease_await(struct srd_outbound *context, struct srd_wr *wr);

/* Takes the clock and the cookie of a STATELESS_REPLY or CLOCK. */
void srd_lease_on_clock(struct srd_outbound *context, const struct srd_packet *reply);

/* Builds a PROBE if one is due. */
bool srd_lease_next_probe(struct srd_outbound *context, struct srd_datagram *datagram);

#endif
