/* A sitting puts the options of a trial into effect, and takes results to the terminal and the
 * report. */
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
    unsigned second_tries;
    bool gave_up;
};

struct test_run *test_run_open(const struct run_options *run_options, GError **error);

/* Takes the result, and prints it if it is news or `show` is set. `selection` is as in struct test.
 */
bool test_run_record(struct test_run *test_run, struct result *result, const char *selection,
                     bool show, GError **error);

/* Only on a terminal. */
void test_run_show_progress(uint64_t done, uint64_t all);

/* Unless there is an error already, prints the summary and saves the report. Takes NULL. Gives the
 * exit status. */
int test_run_close(struct test_run *test_run, GError **error);

/* Only checks the adapter. Gives the exit status. */
int test_run_check(const struct run_options *run_options, GError **error);

/* Runs those of the suite that are for the session's profile and the trial's shard. */
int test_run_suite(const struct run_options *run_options, GPtrArray *suite, GError **error);

#endif
