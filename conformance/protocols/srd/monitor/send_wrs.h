/* Follows a host's send WRs from the calls that post or cancel them to their completions. */
#ifndef MONITOR_SEND_WRS_H
#define MONITOR_SEND_WRS_H

#include "sender.h"

/* Takes any call, and acts on those that post or cancel send WRs. */
void send_wrs_on_call(struct host_state *host, const struct srdlab_request *request);

void send_wrs_on_completed(struct host_state *host, const struct srdlab_event *completed);

#endif
