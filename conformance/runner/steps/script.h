/* A scenario as it runs: its names, and the values of the current step's arguments.
 *
 * A value that cannot be had stops the test with an error that gives file and line, and the
 * function gives something harmless. So a step reads straight through, and its calls to the testbed
 * do nothing. */
#ifndef STEPS_SCRIPT_H
#define STEPS_SCRIPT_H

#include "record.h"

enum {
    DEFAULT_SIZE = 16,
};

struct failed_wr {
    uint64_t id;
    uint64_t status; /* STATUS_SUCCESS if there is no such WR */
    uint64_t time;
};

struct script {
    struct testbed *testbed;
    const struct scenario *scenario;
    const struct statement *step;
    struct record **records;          /* by name */
    uint64_t iterations[MAX_NESTING]; /* done so far, for each `repeat` in progress */
    uint64_t iteration_limits[MAX_NESTING];
    unsigned nesting;
    bool has_added_impairment; /* by the user, and not planned for by the scenario */
    bool step_has_failed;      /* the status's error is the current step's own */
    bool has_ended;            /* by a broken SHOULD */
    uint64_t skipped_steps;    /* that were lenient, and could not be done */
    bool has_overrun;          /* a packet or a WR was longer than a grant of the IUT allows */
    uint64_t leapt;            /* how far the hosts' clocks have leapt */
    uint64_t packets_sent;     /* by the scripted peers */
    uint64_t rnrs_sent;        /* those that gave an RNR */
    GHashTable *checks;        /* how often each requirement was put to the test; NULL is one too */

    struct failed_wr first_failure; /* since the last `mark` */

    uint64_t last_serial; /* of the latest record that went into the inbox */
    uint64_t
        action_serial; /* that, when the scenario last acted; `expect no` looks only beyond it */

    struct inbox *inbox;
    const struct peer_ops *peer_ops;
    void *peers; /* its state */
    struct streams *streams;
};

static inline const struct vocabulary *script_words(const struct script *script)
{
    return script->scenario->protocol->words;
}

void script_error(struct script *script, enum error_code code, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Counts a check of that rule. A message, which it takes, says how the rule was broken and ends the
 * test. */
void script_check(struct script *script, const struct requirement *rule, const struct host *host,
                  char *message);

/* The same for what the current step expects. A lenient step is given up instead. */
void script_expect(struct script *script, const struct requirement *rule, const struct host *host,
                   char *message);

uint64_t script_operand(struct script *script, const struct operand *operand);
uint64_t script_evaluate(struct script *script, const struct expression *expression);

bool script_has(const struct script *script, unsigned key);
uint64_t script_value(struct script *script, const struct argument *argument);
uint64_t script_number(struct script *script, unsigned key, uint64_t otherwise);

/* The index of the step's word for that key among the key's choices, or 0. */
uint64_t script_choice(const struct script *script, unsigned key);

/* These give NULL if the step lacks that key. */
struct record *script_record(struct script *script, unsigned key);
GBytes *script_bytes(struct script *script, unsigned key);

/* The step's `data`, or a new pattern of its `size`. */
GBytes *script_payload(struct script *script, uint64_t default_size);

struct record *script_named(struct script *script, unsigned name);
struct host *script_host(struct script *script, unsigned key, unsigned otherwise);

/* The IUT that the step acts on: `on`, or that of its `qp`, or the first. */
struct host *script_acting_host(struct script *script);

/* The step's `to`, or the obvious other host. */
struct host *script_destination(struct script *script, const struct host *actor);

/* The handle of a QP or region that still exists on that host. NULL is the first QP. */
uint64_t script_handle(struct script *script, const struct record *record, const struct host *host);

/* Takes the reference, and keeps it if the step has "as". */
void script_bind(struct script *script, struct record *record);

/* Stops the test if a SEND of that size would not fit in a line of the adapter protocol. */
void script_check_send_size(struct script *script, uint64_t size);

#endif
