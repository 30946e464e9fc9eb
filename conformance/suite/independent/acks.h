/* When ACKs leave, and what they say (reliability.md). */
#ifndef ACKS_H
#define ACKS_H

#include "inbound.h"

void acks_init(struct inbound *inbound);
void acks_clear(struct inbound *inbound);

/* Answers a SEND or WRITE whose verdict is recorded, now or within `ack_delay`. */
void acks_answer(struct inbound *inbound, const struct arrival *arrival);

/* For how long the device holds a reply. */
uint64_t reply_hold_time(const struct device *device);

/* The port of any reply, from its `path`, its `attempt` and its PSN or nonce. */
unsigned reply_port(const struct device *device, const struct packet *packet);

#endif
