/* Decides when to repeat a test in real time, where a busy machine can make any IUT look late. A
 * failure counts at once only if timing cannot explain it. Any other has to recur in attempts that
 * were not disturbed, that is, in which the runner itself was neither late nor lost packets. */
#ifndef SESSION_ATTEMPTS_H
#define SESSION_ATTEMPTS_H

#include "runner/results/result.h"
#include "runner/testbed/testbed.h"

/* The attempts at one test. It starts zeroed. */
struct attempts {
    unsigned count;
    unsigned undisturbed_failures;
    GPtrArray *inconclusive; /* of struct attempt, or NULL */
};

/* Whether the next attempt should widen its slack by the runner's own delays. It does so once two
 * attempts were disturbed. */
bool attempts_should_widen_slack(const struct attempts *attempts);

/* Returns false if the test has to run again. Otherwise the result is final: it gains the list of
 * inconclusive attempts, and becomes an error if too many were disturbed. */
bool attempts_conclude(struct attempts *attempts, struct result *result,
                       const struct testbed *testbed);

#endif
