/* Finds tests and loads them. A suite is an array of struct test. */
#ifndef SESSION_SUITE_H
#define SESSION_SUITE_H

#include "protocols/replay/recording.h"
#include "runner/generators/sweeps.h"
#include "runner/scenario/scenario.h"

/* Stands for the file of a generated scenario that has not been saved. */
#define GENERATED_FILE "generated"

enum {
    SUITE_MAX_TESTS = 100000,
};

struct test {
    char *name;
    struct scenario *scenario;
    char *selection;     /* the words of a srdlab command line that run it alone */
    const char *profile; /* the one that it is for, or NULL for either */
    /* If not NULL, this generates the steps when the test runs, and `scenario` has only the title
     * and the needs. */
    const struct sweep *sweep;
    uint64_t repetition; /* added to the session's seed */
    const char *label;   /* the name of its result, if that is not `name` */
    bool is_scratch;     /* it leaves no artifacts */
    bool is_unimpaired;  /* the run's --netem, --trace and --max-virtual-time do not apply */
};

enum role {
    ROLE_RECEIVER = 1,
    ROLE_SENDER = 2,
};

GPtrArray *suite_new(void);

/* `share` is the folder that holds scenarios/, service/, roce/, traces/ and captures/. */
bool suite_add_shipped(GPtrArray *suite, const char *share, GError **error);

bool suite_add_sweeps(GPtrArray *suite, GError **error);

/* A scenario file, or a folder that is searched for *.srd. */
bool suite_add_path(GPtrArray *suite, const char *path, const char *share, GError **error);

struct replay_request {
    char *const *paths;
    struct selectors selectors;
    const struct srdlab_address *device; /* the one that the IUT replaces; NULL for the busiest */
    unsigned roles;
};

/* Adds a replay test for each requested role that the recording has. */
bool suite_add_recording(GPtrArray *suite, const struct recording *recording,
                         const struct replay_request *request, GError **error);

/* The ids that its scenario cites. Free them with g_strfreev. */
char **suite_requirement_ids(const struct test *test);

#endif
