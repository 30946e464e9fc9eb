/* Checks that a send completion's status is what happened to its WR. */
#ifndef MONITOR_COMPLETION_H
#define MONITOR_COMPLETION_H

#include "wr.h"

void completion_check(struct host_state *host, const struct wr *wr,
                      const struct srdlab_event *completed);

#endif
