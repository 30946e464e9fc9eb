/* Checks a host's counters (SRD-WR-12, SRD-PKT-6). The spec leaves open whether some events count,
 * so the monitor keeps a least and a greatest value for each counter. */
#ifndef MONITOR_COUNTERS_H
#define MONITOR_COUNTERS_H

#include "host_state.h"

/* The counter must grow by `least`, and may grow by as much as `most`. */
void counters_add_between(struct host_state *host, enum counter counter, uint64_t least,
                          uint64_t most);
void counters_add(struct host_state *host, enum counter counter, uint64_t amount);

/* Of an amount by which the counter was allowed to grow, this much turns out to count or not to. */
void counters_settle(struct host_state *host, enum counter counter, uint64_t amount, bool counts);

/* The host has given the value of a counter. */
void counters_check(struct host_state *host, const char *name, uint64_t value);

#endif
