/* Checks that a HELLO and a PROBE came before an inner packet, and allow it: SRD-TUN-4. That is a
 * conclusion from what is absent, so it needs a capture with every packet of the device.
 *
 * A message may be sent long after it was posted. So it is held against the most that the peer has
 * ever offered, and not against the latest HELLO, BYE or failure. */
#ifndef MONITOR_TUNNEL_START_H
#define MONITOR_TUNNEL_START_H

#include "protocols/monitor/check.h"
#include "protocols/srd/codec/tunnel_message.h"
#include "protocols/srd/flows/flow_tracker.h"

struct tunnel_start *tunnel_start_new(const struct srdlab_address *device);
void tunnel_start_free(struct tunnel_start *start);

/* Both take the packets of any device. The message is the body of `send`. */
void tunnel_start_take_message(struct tunnel_start *start, struct checker *checker,
                               const struct observation *send,
                               const struct tunnel_message *message);
void tunnel_start_take_ack(struct tunnel_start *start, const struct observation *ack);

#endif
