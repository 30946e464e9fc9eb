/* A test's result is its entry in report.json; docs/reports.md describes the members. Being JSON
 * from the start, it can come from another process, and every report is made from the same thing.
 */
#ifndef SESSION_RESULT_H
#define SESSION_RESULT_H

#include "runner/steps/script.h"
#include "suite.h"

/* Of a test that was not played, or whose IUT took the player down with it. */
json_t *result_of_error(const struct test *test, const GError *error);

json_t *result_of_play(const struct test *test, const struct script *script);

bool result_is(const json_t *result, const char *verdict);

/* Writes NAME.txt and NAME.pcap in the folder, and names them in the result. */
bool result_save_evidence(json_t *result, const struct testbed *testbed, const char *folder,
                          GError **error);

#endif
