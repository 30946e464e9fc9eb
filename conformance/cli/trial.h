/* What the commands that test an IUT share: the options that name it and a report, and a sitting,
 * which takes results to the terminal and the report. */
#ifndef CLI_TRIAL_H
#define CLI_TRIAL_H

#include "cli/cli.h"
#include "runner/session.h"

/* As given, or NULL. */
struct trial {
    char *iut;
    char *plugin;
    char *peer;
    char *timeout;
    char *seed;
    char *out;
    gboolean keep;
    gboolean verbose;
    char *netem;
    char *trace;
    gboolean fail_fast;
};

void trial_clear(struct trial *trial);

/* The table of those before `netem`. Free it with g_free. */
GOptionEntry *trial_entries(struct trial *trial);

struct sitting {
    const struct trial *trial;
    struct session *session;
    json_t *report;
    uint64_t seed;
    char *command;
    struct netem netem;
    struct trace *trace;
};

struct sitting *sitting_open(const struct trial *trial, GError **error);

/* Takes the result. `selection` is as in struct test. */
bool sitting_record(struct sitting *sitting, json_t *result, const char *selection, bool show,
                    GError **error);

/* Only on a terminal. */
void sitting_show_progress(uint64_t done, uint64_t all);

/* Unless there is an error already, prints the summary and saves the report. Takes NULL. Gives the
 * exit status. */
int sitting_close(struct sitting *sitting, GError **error);

int trial_run(const struct trial *trial, const GPtrArray *suite, GError **error);

#endif
