/* The runner's clock. Steps only ever wait through this, and never assume an instant reply, so it
 * is the one place that knows whether time passes by itself, or the IUTs are stepped. */
#ifndef TESTBED_CLOCK_H
#define TESTBED_CLOCK_H

#include "testbed.h"

typedef bool clock_condition_fn(void *context);

/* Lets the world run until the condition holds, and then gives true; or until that time, or until
 * the test stops. The condition may be NULL. */
bool clock_run(struct testbed *testbed, uint64_t until, clock_condition_fn *holds, void *context);

/* Lets that long pass. False if the test has stopped. */
bool clock_wait(struct testbed *testbed, uint64_t duration);

#endif
