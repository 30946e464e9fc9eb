/* Runs a job in a child process, so that a plugin which crashes, exits or hangs takes only that
 * down. */
#ifndef SESSION_ISOLATE_H
#define SESSION_ISOLATE_H

#include "iut/protocol.h"

/* The job shows that it is alive by changing `*pulse`, or sets it to this while it does long work
 * that cannot hang. */
#define ISOLATE_NO_TIMEOUT UINT64_MAX

typedef json_t *isolate_fn(void *context, volatile uint64_t *pulse);

/* The job's result; or NULL and an error that says how the child ended, with the end of what it
 * printed. A pulse that stands still for `timeout` is a hang. */
json_t *isolate(isolate_fn *job, void *context, uint64_t timeout, GError **error);

#endif
