/* The patterns by which a user chooses tests. */
#ifndef CLI_FILTERS_H
#define CLI_FILTERS_H

#include "runner/session/suite.h"

/* A filter is a test, a group, a glob, or the id of a requirement that the test cites. */
bool filter_matches(const char *filter, const struct test *test);

/* Fails with the error for a filter that matches no test of the suite. */
bool filter_refuse(const char *filter, const GPtrArray *suite, GError **error);

#endif
