/* Checks that a send completion's status is what happened to its WR. */
#ifndef MONITOR_COMPLETION_H
#define MONITOR_COMPLETION_H

#include "wr.h"

void completion_check(struct host_state *host, struct wr *wr, const struct srdlab_event *completed);

/* The checks that have to wait, since a WR's packet may follow its completion. */
void completion_check_after_slack(struct host_state *host, const struct wr *wr);

#endif
