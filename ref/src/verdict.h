/* The sender takes ACKs and RESPONSEs: what they say of the network, and what of its WRs. */
#ifndef SRD_VERDICT_H
#define SRD_VERDICT_H

#include "device.h"

/* False if the packet was ignored. */
bool srd_verdict_on_reply(struct srd_device *device, const struct srd_address *from,
                          const struct srd_packet *reply);

#endif
