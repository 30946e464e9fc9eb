/* Delivers a packet to its QP: steps 7 to 14 of the receive checks in spec/reliability.md
 * (SRD-RCV-5). Each function carries out the packet if it passes them, and returns the verdict.
 * Packets are delivered as they arrive, so there is no reassembly or reorder buffer. */
#ifndef SRD_TRANSPORT_DELIVER_H
#define SRD_TRANSPORT_DELIVER_H

#include "transport/device_state.h"

/* Delivers a SEND, a WRITE or a UD packet. */
uint8_t srd_deliver(struct srd_device *device, const struct srd_address *from,
                    const struct srd_packet *packet);

/* Copies the bytes that a READ asks for to `to`. */
uint8_t srd_deliver_read(struct srd_device *device, const struct srd_address *from,
                         const struct srd_packet *read, uint8_t *to);

#endif
