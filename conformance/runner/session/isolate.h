/* Runs a job in a child process, so that a plugin which crashes, exits or hangs takes only that
 * down. */
#ifndef SESSION_ISOLATE_H
#define SESSION_ISOLATE_H

#include "iut/protocol.h"

/* The job shows that it is alive by changing `*heartbeat`. It sets that to this value while it does
 * long work that cannot hang. */
#define ISOLATE_NO_TIMEOUT UINT64_MAX

typedef json_t *isolate_fn(void *context, volatile uint64_t *heartbeat);

/* Returns the job's result, or NULL and an error that says how the child ended and what it printed
 * last. A heartbeat that does not change for `timeout` is a hang. */
json_t *isolate(isolate_fn *job, void *context, uint64_t timeout, GError **error);

#endif
