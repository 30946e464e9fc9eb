/* Unreliable datagrams: no context, no PSN, no reply. */
#ifndef SRD_UD_H
#define SRD_UD_H

#include "device.h"

/* False if no UD WR waits. */
bool srd_ud_next(struct srd_device *device, struct srd_datagram *datagram);

/* False if the packet was dropped. */
bool srd_ud_on_packet(struct srd_device *device, const struct srd_address *from,
                      const struct srd_packet *packet);

#endif
