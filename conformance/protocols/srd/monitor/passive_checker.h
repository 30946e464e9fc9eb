/* Checks SRD packets from a capture that may have been taken anywhere on their path, may lack any
 * of them, and may show them in any order.
 *
 * It reports only what a device's own packets prove. That a packet was captured never shows that it
 * arrived, and that none was captured shows nothing at all. */
#ifndef MONITOR_PASSIVE_CHECKER_H
#define MONITOR_PASSIVE_CHECKER_H

#include "protocols/monitor/check.h"
#include "protocols/srd/flows/flow_tracker.h"

/* The log must outlive the checker. */
struct passive_checker *passive_checker_new(struct check_log *log);
void passive_checker_free(struct passive_checker *passive);

/* Compares the packet with the earlier ones of its context. Call it after flow_tracker_identify and
 * before flow_tracker_record. */
void passive_checker_feed(struct passive_checker *passive, const struct observation *observation);

#endif
