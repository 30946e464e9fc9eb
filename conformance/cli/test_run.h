/* A test run puts the run options into effect, and sends results to the terminal and the report. */
#ifndef CLI_TEST_RUN_H
#define CLI_TEST_RUN_H

#include "network_options.h"
#include "report/formats/report.h"
#include "soft_roce.h"

struct test_run {
    const struct run_options *run_options;
    struct session *session; /* one of these two is NULL */
    struct soft_roce *guest;
    struct report *report;
    uint64_t seed;
    char *command;
    char *peer;
    struct real_network_options network;
    struct netem netem;
    struct trace *trace;
    GPtrArray *deviations;
    int listener; /* or -1 */
    int watcher;  /* see watcher.h */
    uint64_t jobs;
    uint64_t planned;         /* the number of results that a whole run has */
    unsigned repeated_passes; /* tests that passed only on a later attempt */
    bool writes_no_report;
    bool gave_up; /* the IUT hung so often that tests were left out */
};

/* From here on the caller is a child of the process that it was; see watcher.h. */
struct test_run *test_run_open(const struct run_options *run_options, GError **error);

/* Does the jobs, once the report has its `selection`. */
void test_run_work(struct test_run *test_run, const struct worker_pool_work *work, GError **error);

/* Adds the result to the report, which then owns it. Prints it if it is a problem or a deviation,
 * or if `show` is set. Saves its scenario, if it has one. `selection` is as in struct test. */
bool test_run_record(struct test_run *test_run, struct result *result, const char *selection,
                     bool show, GError **error);

/* Counts a pass that the report does not list. */
void test_run_count_pass(struct test_run *test_run);

/* Marks the report as cut short, unless it has all its results. */
void test_run_stop(struct test_run *test_run, enum cut_cause cause);

/* Unless there is an error already, prints the summary and saves the report. Takes NULL. Gives the
 * exit status. */
int test_run_close(struct test_run *test_run, GError **error);

/* Only checks the adapter. Gives the exit status. */
int test_run_check(const struct run_options *run_options, GError **error);

/* Runs the tests of the suite that are for the session's profile and in the chosen shard.
 * `left_out` is a suite of the tests that the options have removed already, or NULL. Gives the exit
 * status. */
int test_run_suite(const struct run_options *run_options, GPtrArray *suite,
                   const GPtrArray *left_out, GError **error);

#endif
