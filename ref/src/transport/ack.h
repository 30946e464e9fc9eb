/* The receiver's delayed, selective acknowledgements.
 *
 * An ACK waits for up to config.ack_delay, and packets with nearby PSNs that arrive meanwhile share
 * it. Its ranges are read from the context when it leaves. They repeat recent verdicts, so that a
 * lost ACK seldom causes a retransmission. A packet with an ECN mark ends the wait, so that its
 * ACK names it. */
#ifndef SRD_TRANSPORT_ACK_H
#define SRD_TRANSPORT_ACK_H

#include "transport/inbound.h"

/* Sees to it that an ACK reports the trigger's verdict. */
void srd_ack_schedule(struct srd_device *device, struct srd_inbound *context,
                      const struct srd_packet *trigger, uint8_t verdict);

/* Builds the next ACK that is due, or returns false. */
bool srd_ack_next(struct srd_device *device, struct srd_datagram *datagram);

/* Returns when the next ACK is due, or SRD_NEVER. */
srd_time srd_ack_deadline(const struct srd_device *device);

#endif
