/* The sender's handling of ACKs and RESPONSEs. A reply gives verdicts on PSNs: accepted, or
 * rejected with a reason. Each verdict resolves a packet, and a WR's last one completes the WR. */
#ifndef SRD_TRANSPORT_VERDICT_H
#define SRD_TRANSPORT_VERDICT_H

#include "transport/device_state.h"

/* Returns false if the packet was ignored. */
bool srd_verdict_on_reply(struct srd_device *device, const struct srd_address *from,
                          const struct srd_packet *reply);

/* The same for a STATELESS_REPLY or CLOCK. */
bool srd_verdict_on_stateless_reply(struct srd_device *device, const struct srd_address *from,
                                    const struct srd_packet *reply);

#endif
