/* Checks that a sender does not leave WRs waiting: for their first packet (SRD-WR-14), for a retry
 * (SRD-RNR-4), or behind the retries of others (SRD-RNR-5). */
#ifndef MONITOR_PROGRESS_H
#define MONITOR_PROGRESS_H

#include "sender.h"

/* Something has happened between the host and that peer, after which the host may be quiet. */
void progress_on_activity(struct host_state *host, struct peer *peer);

/* A WR has got a new PSN. */
void progress_on_new_psn(struct host_state *host, struct peer *peer, bool is_retry);

#endif
