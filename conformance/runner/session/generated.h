/* Runs generated scenarios, and shrinks those that fail.
 *
 * If the session has a folder for its artifacts, the `scenario` of a result that is a problem is
 * the text that the caller should save there, as the result's name with ".srd". */
#ifndef SESSION_GENERATED_H
#define SESSION_GENERATED_H

#include "session.h"

struct result *generated_run_sweep(struct session *session, const struct test *test);

/* The scenario that `explore` draws from that seed. */
struct result *generated_run_sample(struct session *session, uint64_t seed);

/* The result of a sample that ended with that error, and left nothing else. */
struct result *generated_lose_sample(uint64_t seed, const GError *cause);

#endif
