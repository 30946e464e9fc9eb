/* The options that the commands which test an IUT share. */
#ifndef CLI_TRIAL_H
#define CLI_TRIAL_H

#include "cli/site.h"

/* As given, or NULL. */
struct trial {
    char *iut;
    char *plugin;
    char *listen;
    char *peer;
    char *profile;
    char *subset;
    char *time_limit;
    char *deviations;
    char *jobs;
    char *timeout;
    char *seed;
    char *out;
    struct site site;
    gboolean keep;
    gboolean verbose;
    char *netem;
    char *trace;
    uint64_t shard; /* from 1, of so many; both are 0 for all tests */
    uint64_t shards;
    gboolean fail_fast;
};

void trial_clear(struct trial *trial);

/* The table of those before `netem`. Free it with g_free. */
GOptionEntry *trial_entries(struct trial *trial);

#endif
