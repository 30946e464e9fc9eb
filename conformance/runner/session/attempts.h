/* On the wall clock, a busy machine can make any IUT look late. So a failure counts at once only if
 * no timing can explain it; any other has to come again, in runs that nothing disturbed. */
#ifndef SESSION_ATTEMPTS_H
#define SESSION_ATTEMPTS_H

#include "runner/results/result.h"
#include "runner/testbed/testbed.h"

/* For one test. Starts zeroed. */
struct attempts {
    unsigned count;
    unsigned clean_failures;
    GPtrArray *setbacks; /* of struct attempt, or NULL */
};

/* Whether the next attempt is to make up for the runner's stalls, since two were not spared them.
 */
bool attempts_should_widen_slack(const struct attempts *attempts);

/* Whether that result is the test's. If so, it gains the story of the earlier ones, and may have
 * become an error. */
bool attempts_settle(struct attempts *attempts, struct result *result,
                     const struct testbed *testbed);

#endif
