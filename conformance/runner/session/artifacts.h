/* The files that a test leaves in the report's folder. */
#ifndef SESSION_ARTIFACTS_H
#define SESSION_ARTIFACTS_H

#include "runner/results/result.h"
#include "runner/testbed/testbed.h"

/* Writes them from the testbed's journal, and gives the result their names and its `exchange`. */
bool artifacts_save(struct result *result, const struct testbed *testbed, const char *folder,
                    GError **error);

#endif
