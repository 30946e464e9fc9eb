/* The monitor of SRD's wire profile.
 *
 * It checks each host only against what that host sent and received: that a packet was sent never
 * implies that it arrived. Its memory is bounded by what is outstanding.
 *
 * srd_monitor.c hands each event to the module that has the checks for it:
 *
 *   any packet that the host sends             packet_checks.c and extension_checks.c
 *   OPEN sent, GRANT received                  sender.c
 *   data sent; ACK, RESPONSE, RESET received   sequence.c, and spray.c for the source ports
 *   OPEN received; GRANT, RESET sent           receiver.c
 *   data received; ACK, RESPONSE sent          verdicts.c
 *   request received; its answer sent          responder.c
 *   request sent; a clock received             sequence.c, and leases.c for cookies and leases
 *   send WR posted                             send_wrs.c, and wr.c for one WR's progress
 *   a WR's new PSN or UD packet sent           wr_packets.c, and wr_index.c to find the WR
 *   send completion                            completion.c
 *   receive completion, UD packet received     deliveries.c
 *   QP, AH or region                           resources.c
 *   receive WR                                 receive_queue.c
 *   a counter's value                          counters.c
 *
 * prediction.c knows which verdicts a packet may get, and memory.c what a region has to hold.
 * fairness.c and progress.c check that no WR is left waiting.
 *
 * A requirement that packets in a partial capture can prove broken is checked in passive_checker.c
 * as well. */
#ifndef MONITOR_SRD_MONITOR_H
#define MONITOR_SRD_MONITOR_H

#include "protocols/monitor/monitor.h"

/* The log must outlive the monitor. */
struct monitor *srd_monitor_new(struct check_log *log);

#endif
