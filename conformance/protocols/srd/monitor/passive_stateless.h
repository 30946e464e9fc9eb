/* The passive checker's part for stateless RDMA. Each function takes a packet with a correct CRC.
 */
#ifndef MONITOR_PASSIVE_STATELESS_H
#define MONITOR_PASSIVE_STATELESS_H

#include "protocols/monitor/check.h"
#include "protocols/srd/flows/flow_tracker.h"

void passive_stateless_check_grant(struct checker *checker, const struct observation *grant);

/* Returns false if the packet's type does not suit its kind of context. */
bool passive_stateless_check_type(struct checker *checker, const struct observation *observation);

/* `trigger` is the transmission that the STATELESS_REPLY names, as the capture has just shown it.
 */
void passive_stateless_check_reply(struct checker *checker, const struct observation *reply,
                                   const struct psn_record *record,
                                   const struct transmission *trigger);

#endif
