/* A test's time, in nanoseconds since its start. The back end moves it on. */
#ifndef TESTBED_CLOCK_H
#define TESTBED_CLOCK_H

#include "common/event_queue.h"

struct clock {
    uint64_t now;
    uint64_t limit;             /* a test that needs more time is unsupported */
    struct event_queue *events; /* what the steps and the network model have scheduled */
};

/* Something that a step waits for. */
typedef bool clock_condition_fn(void *context);

#endif
