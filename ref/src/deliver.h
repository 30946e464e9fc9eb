/* Steps 7 to 14 of the receive checks in spec/reliability.md (SRD-RCV-5). Each function carries out
 * the packet if it passes, and gives the verdict. */
#ifndef SRD_DELIVER_H
#define SRD_DELIVER_H

#include "device.h"

/* For a SEND, a WRITE or a UD packet. */
uint8_t srd_deliver(struct srd_device *device, const struct srd_address *from,
                    const struct srd_packet *packet);

/* Puts the bytes that a READ asks for at `to`. */
uint8_t srd_deliver_read(struct srd_device *device, const struct srd_address *from,
                         const struct srd_packet *read, uint8_t *to);

#endif
