/* Chooses a sender's next packet and builds it. Contexts take turns, a packet each. */
#ifndef SRD_TRANSMIT_H
#define SRD_TRANSMIT_H

#include "device.h"

/* False if no context may send now. */
bool srd_transmit_next(struct srd_device *device, struct srd_datagram *datagram);

#endif
