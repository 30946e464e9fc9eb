/* Makes a test's result from what the testbed saw. */
#ifndef SESSION_RESULT_BUILDER_H
#define SESSION_RESULT_BUILDER_H

#include "runner/results/result.h"
#include "runner/steps/script.h"
#include "suite.h"

/* For a test that did not run, or whose plugin crashed the process that ran it. */
struct result *result_of_error(const struct test *test, const GError *error);

struct result *result_of_play(const struct test *test, const struct script *script);

#endif
