/* Makes a test's result from what the testbed saw. */
#ifndef SESSION_RESULT_H
#define SESSION_RESULT_H

#include "runner/results/result.h"
#include "runner/steps/script.h"
#include "suite.h"

/* Of a test that was not played, or whose IUT took the player down with it. */
struct result *result_of_error(const struct test *test, const GError *error);

struct result *result_of_play(const struct test *test, const struct script *script);

/* Writes NAME.txt and NAME.pcap in the folder, and names them in the result. */
bool result_save_evidence(struct result *result, const struct testbed *testbed, const char *folder,
                          GError **error);

#endif
