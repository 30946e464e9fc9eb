/* The back end for real time. The IUTs run by themselves and send real packets, and the runner
 * polls them and the network.
 *
 * The runner sees things late. The *slack* is how late it may be: whatever it sees may have
 * happened up to that much earlier. It watches itself for stalls and lost packets, which would make
 * that untrue. */
#ifndef TESTBED_REAL_TIME_H
#define TESTBED_REAL_TIME_H

#include "backend.h"
#include "network/real/real_network.h"

/* With `widens_slack`, a stall of the runner widens the slack and is no disturbance. Sets the
 * status's error if the network cannot carry the test. */
struct backend *real_time_new(struct backend_parts parts, struct real_network *network,
                              bool widens_slack);

/* Why a failure on this back end may not be the IUT's; or NULL. */
char *real_time_disturbance(const struct backend *backend);

/* A sentence if the timers are too short to be judged with that slack; or NULL. */
char *real_time_check_timers(uint64_t slack, const struct srdlab_timers *timers);

#endif
