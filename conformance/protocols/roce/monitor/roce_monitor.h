/* The monitor of the profile `roce`: spec/roce/README.md as code, for a host of which it sees every
 * call and packet.
 *
 *   roce_monitor.c  sorts the events by QP
 *   packets.c       the format of one packet, as for a capture
 *   requests.c      what a responder has to make of the requests that reach it
 *   responses.c     compares its responses and receive completions with that
 *   regions.c        what its regions have to hold
 *   requester.c     what a requester was asked to do, and what the responses have told it
 *   transmissions.c compares its packets with that
 *   completions.c   the same for its completions
 *
 * The model acts on a packet as soon as it arrives, and a device in real time does so later. So
 * the checks accept whatever was right at any earlier point too. */
#ifndef ROCE_MONITOR_H
#define ROCE_MONITOR_H

#include "protocols/monitor/monitor.h"

/* The log must outlive the monitor. */
struct monitor *roce_monitor_new(struct check_log *log);

#endif
