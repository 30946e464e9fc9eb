/* Checks the host as a sender within one context: PSNs, floor, window and retransmission. */
#ifndef MONITOR_SEQUENCE_H
#define MONITOR_SEQUENCE_H

#include "sender.h"

/* The host has sent a SEND, WRITE or READ packet. */
void sequence_sent(struct host_state *host, const struct host_packet *data);

/* An ACK or a RESPONSE has arrived. */
void sequence_on_answer(struct host_state *host, const struct host_packet *answer);

void sequence_on_reset(struct host_state *host, const struct host_packet *reset);

void sequence_sent_probe(struct host_state *host, const struct host_packet *probe);
void sequence_on_clock(struct host_state *host, const struct host_packet *clock);

#endif
