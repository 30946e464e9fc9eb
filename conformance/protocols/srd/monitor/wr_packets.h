/* Checks the packets that carry a host's send WRs, and when a WR may be retried. */
#ifndef MONITOR_WR_PACKETS_H
#define MONITOR_WR_PACKETS_H

#include "sender.h"

/* Finds the WR that the first transmission of a PSN belongs to, and sets `sent->wr`. */
void wr_packets_on_new_psn(struct host_state *host, struct sent_packet *sent,
                           const struct host_packet *data);

/* Learns from a packet's status whether its destination QP has receive WRs, for the RNR rules. */
void wr_packets_on_status(struct host_state *host, const struct sent_packet *sent, uint64_t status);

/* The host has sent a UD packet. */
void wr_packets_sent_datagram(struct host_state *host, const struct host_packet *datagram);

#endif
