/* The replies that a receiver owes. They are queued when their trigger arrives and built when they
 * leave, so one ACK answers a whole batch. A reply for which there is no room is simply not sent,
 * which the sender cannot tell from loss. */
#ifndef SRD_REPLY_H
#define SRD_REPLY_H

#include "inbound.h"

void srd_reply_grant(struct srd_device *device, const struct srd_inbound *context,
                     const struct srd_packet *open);
void srd_reply_reset(struct srd_device *device, const struct srd_address *to,
                     const struct srd_packet *trigger);
void srd_reply_ack(struct srd_device *device, struct srd_inbound *context,
                   const struct srd_packet *trigger, uint8_t verdict);
void srd_reply_response(struct srd_device *device, const struct srd_address *to,
                        const struct srd_packet *read);

/* The next GRANT, RESET or ACK that is due, or false. */
bool srd_reply_next_control(struct srd_device *device, struct srd_datagram *datagram);
bool srd_reply_next_response(struct srd_device *device, struct srd_datagram *datagram);

/* When a delayed ACK is due, or SRD_NEVER. */
srd_time srd_reply_deadline(const struct srd_device *device);

#endif
