/* What `run` and `replay` share: the options that name an IUT and a report, and running a suite. */
#ifndef CLI_TRIAL_H
#define CLI_TRIAL_H

#include "cli/cli.h"

/* As given, or NULL. */
struct trial {
    char *iut;
    char *plugin;
    char *timeout;
    char *seed;
    char *out;
    gboolean keep;
    gboolean verbose;
    char *netem;
    char *trace;
};

void trial_clear(struct trial *trial);

/* The table of all but `netem` and `trace`. Free it with g_free. */
GOptionEntry *trial_entries(struct trial *trial);

int trial_run(const struct trial *trial, const GPtrArray *suite, GError **error);

#endif
