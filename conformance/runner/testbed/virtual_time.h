/* The back end for virtual time. An IUT does nothing between calls: its packets come and go through
 * the adapter protocol, and its clock moves only with `advance`. So a seed repeats a test exactly,
 * and waiting costs nothing. */
#ifndef TESTBED_VIRTUAL_TIME_H
#define TESTBED_VIRTUAL_TIME_H

#include "backend.h"

struct backend *virtual_time_new(struct backend_parts parts);

/* The time before which the host has promised to do nothing, or SRDLAB_NONE. */
uint64_t virtual_time_next(struct backend *backend, const struct host *host);

#endif
