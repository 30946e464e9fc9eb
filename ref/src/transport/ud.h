/* Unreliable datagrams (UD), which have no context, no PSN and no reply. */
#ifndef SRD_TRANSPORT_UD_H
#define SRD_TRANSPORT_UD_H

#include "transport/device_state.h"

/* Builds the next UD packet and completes its WR. Returns false if no UD WR waits. */
bool srd_ud_next(struct srd_device *device, struct srd_datagram *datagram);

/* Returns false if the packet was dropped. */
bool srd_ud_on_packet(struct srd_device *device, const struct srd_address *from,
                      const struct srd_packet *packet);

#endif
