/* Checks a host's send WRs: which packets carry them, and when they may be retried. */
#ifndef MONITOR_SEND_WRS_H
#define MONITOR_SEND_WRS_H

#include "sender.h"

struct send_wrs *send_wrs_new(void);
void send_wrs_free(struct send_wrs *send_wrs);

/* Takes any call, and acts on those that post or cancel send WRs. */
void send_wrs_on_call(struct host_state *host, const struct srdlab_request *request);

/* Finds the WR that the first transmission of a PSN belongs to, and sets `sent->wr`. */
void send_wrs_on_new_psn(struct host_state *host, struct sent_packet *sent,
                         const struct host_packet *data);

/* Learns from a packet's status whether its destination QP has receive WRs, for the RNR rules. */
void send_wrs_on_status(struct host_state *host, const struct sent_packet *sent, uint64_t status);

/* The host has sent a UD packet. */
void send_wrs_sent_datagram(struct host_state *host, const struct host_packet *datagram);

void send_wrs_on_completed(struct host_state *host, const struct srdlab_event *completed);

#endif
