/* Chooses the sender's next packet and builds it. Contexts are served round robin, a packet each.
 *
 * This is where the congestion layer is asked whether a packet may go, and on which path. A new
 * packet also needs room in the receiver's window; a retransmission does not. */
#ifndef SRD_TRANSPORT_TRANSMIT_H
#define SRD_TRANSPORT_TRANSMIT_H

#include "transport/device_state.h"

/* Builds an OPEN or a data packet. Returns false if no context may send now. */
bool srd_transmit_next(struct srd_device *device, struct srd_datagram *datagram);

#endif
