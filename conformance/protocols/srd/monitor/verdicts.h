/* Checks the host as a receiver within one context: its floor, ACKs and RESPONSEs. */
#ifndef MONITOR_VERDICTS_H
#define MONITOR_VERDICTS_H

#include "receiver.h"

/* A SEND, WRITE or READ packet has arrived. */
void verdicts_on_data(struct host_state *host, const struct host_packet *data);

/* The host has sent an ACK or a RESPONSE. */
void verdicts_sent(struct host_state *host, const struct host_packet *reply);

#endif
