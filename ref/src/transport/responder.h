/* The responder of spec/stateless.md. It keeps nothing for a peer: a keyed hash stands in for the
 * table of contexts, and the requester's lease for the record of what has been placed. */
#ifndef SRD_TRANSPORT_RESPONDER_H
#define SRD_TRANSPORT_RESPONDER_H

#include "transport/reply.h"

/* Draws the key and the clock's start, if the device has the extension turned on. */
void srd_responder_init(struct srd_device *device);

/* Returns false if the OPEN is to get an ordinary context. */
bool srd_responder_on_open(struct srd_device *device, const struct srd_address *from,
                           const struct srd_packet *open);

/* Returns false if the request was dropped or answered with a RESET. */
bool srd_responder_on_request(struct srd_device *device, const struct srd_address *from,
                              const struct srd_packet *request);

/* Builds the next GRANT, CLOCK or STATELESS_REPLY. Returns false if none waits. */
bool srd_responder_next(struct srd_device *device, struct srd_datagram *datagram);

#endif
