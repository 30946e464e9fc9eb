/* A sitting puts the options of a trial into effect, and takes results to the terminal and the
 * report. */
#ifndef CLI_SITTING_H
#define CLI_SITTING_H

#include "cli/trial.h"
#include "runner/crew.h"

struct sitting {
    const struct trial *trial;
    struct session *session;
    json_t *report;
    uint64_t seed;
    char *command;
    char *peer;
    struct ground_options ground;
    struct netem netem;
    struct trace *trace;
    GPtrArray *deviations;
    int listener; /* or -1 */
    uint64_t jobs;
    unsigned second_tries;
    bool gave_up;
};

struct sitting *sitting_open(const struct trial *trial, GError **error);

/* Takes the result, and prints it if it is news or `show` is set. `selection` is as in struct test.
 */
bool sitting_record(struct sitting *sitting, json_t *result, const char *selection, bool show,
                    GError **error);

/* Only on a terminal. */
void sitting_show_progress(uint64_t done, uint64_t all);

/* Unless there is an error already, prints the summary and saves the report. Takes NULL. Gives the
 * exit status. */
int sitting_close(struct sitting *sitting, GError **error);

/* Only checks the adapter. Gives the exit status. */
int sitting_check(const struct trial *trial, GError **error);

/* Runs those of the suite that are for the session's profile and the trial's shard. */
int trial_run(const struct trial *trial, GPtrArray *suite, GError **error);

#endif
