/* A test run puts the run options into effect, and sends results to the terminal and the report. */
#ifndef CLI_TEST_RUN_H
#define CLI_TEST_RUN_H

#include "network_options.h"
#include "report/formats/report.h"
#include "runner/session/worker_pool.h"

struct test_run {
    const struct run_options *run_options;
    struct session *session;
    struct report *report;
    uint64_t seed;
    char *command;
    char *peer;
    struct real_network_options network;
    struct netem netem;
    struct trace *trace;
    GPtrArray *deviations;
    int listener; /* or -1 */
    uint64_t jobs;
    unsigned repeated_passes; /* tests that passed only on a later attempt */
    bool gave_up;             /* the IUT hung so often that tests were left out */
};

struct test_run *test_run_open(const struct run_options *run_options, GError **error);

/* Adds the result to the report, which then owns it. Prints it if it is a problem or a deviation,
 * or if `show` is set. Saves its scenario, if it has one. `selection` is as in struct test. */
bool test_run_record(struct test_run *test_run, struct result *result, const char *selection,
                     bool show, GError **error);

/* Does nothing unless standard error is a terminal. */
void test_run_show_progress(uint64_t done, uint64_t all);

/* Unless there is an error already, prints the summary and saves the report. Takes NULL. Gives the
 * exit status. */
int test_run_close(struct test_run *test_run, GError **error);

/* Only checks the adapter. Gives the exit status. */
int test_run_check(const struct run_options *run_options, GError **error);

/* Runs the tests of the suite that are for the session's profile and in the chosen shard. Gives the
 * exit status. */
int test_run_suite(const struct run_options *run_options, GPtrArray *suite, GError **error);

#endif
