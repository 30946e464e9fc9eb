/* How far a test has got, what it has found wrong, and whether it has to stop. */
#ifndef TESTBED_STATUS_H
#define TESTBED_STATUS_H

#include "host.h"

/* A broken requirement, or an expectation that was not met. */
struct finding {
    const struct requirement *requirement; /* NULL for an expectation that cites none */
    const struct host *host;
    uint64_t time;
    uint64_t frame; /* 0 if no packet shows it */
    unsigned line;
    char *message;
    bool is_from_monitor; /* or else it is from a step of the scenario */
    bool is_statistical;  /* it is about counts over a run, and no one packet or event shows it */
    /* What those counts measure: "retransmissions", "goodput", "latency", "ports" or "in-flight".
     * It is a static string, or NULL. */
    const char *subject;
};

struct test_status {
    unsigned line;                /* of the step in progress */
    GArray *findings;             /* the first struct finding for each requirement */
    bool has_failed;              /* by a finding that is more than a broken SHOULD */
    GError *error;                /* why the test cannot go on, or NULL */
    const struct host *dead_host; /* a host whose IUT can only be closed, or NULL */
    char *circumstance;           /* a sentence to go with a failure, or NULL */
    uint64_t work_left;           /* lets a fuzzer bound a test without reading a clock */
};

/* A `work_limit` of 0 is none. */
struct test_status status_new(uint64_t work_limit);
void status_clear(struct test_status *status);

static inline bool status_is_stopped(const struct test_status *status)
{
    return status->has_failed || status->error;
}

/* Takes the finding's message. Gives false if its requirement has a finding already. */
bool status_add_finding(struct test_status *status, struct finding finding);

/* Takes the sentence, in place of any earlier one. */
void status_set_circumstance(struct test_status *status, char *sentence);

/* Counts a step, call or event of that many bytes against the work limit. Gives false if the test
 * has stopped, for that reason or another. */
bool status_count_work(struct test_status *status, uint64_t bytes);

#endif
