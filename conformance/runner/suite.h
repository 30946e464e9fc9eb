/* Finds tests and loads them. A suite is an array of struct test. */
#ifndef RUNNER_SUITE_H
#define RUNNER_SUITE_H

#include "scenario/scenario.h"

#include <jansson.h>

struct test {
    char *name;
    struct scenario *scenario;
    char *selection; /* the words of a srdlab command line that run it alone */
};

enum role {
    ROLE_RECEIVER = 1,
    ROLE_SENDER = 2,
};

GPtrArray *suite_new(void);

/* `share` is the folder that holds scenarios/, traces/ and captures/. */
bool suite_add_shipped(GPtrArray *suite, const char *share, GError **error);

/* A scenario file, or a folder that is searched for *.srd. */
bool suite_add_path(GPtrArray *suite, const char *path, const char *share, GError **error);

/* A test for each of the roles. Adds what was left out to `notes`, an array of strings, which is
 * NULL for a shipped capture. */
bool suite_add_capture(GPtrArray *suite, const char *path, unsigned roles, GPtrArray *notes,
                       GError **error);

/* Those that its scenario cites. */
json_t *suite_requirement_ids(const struct test *test);

#endif
