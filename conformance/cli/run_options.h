/* The options that the commands which test an IUT share. */
#ifndef CLI_RUN_OPTIONS_H
#define CLI_RUN_OPTIONS_H

#include "network_options.h"

/* As given, or NULL. */
struct run_options {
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
    struct network_options network_options;
    gboolean keep;
    gboolean verbose;
    char *netem;
    char *trace;
    uint64_t shard; /* from 1, of so many; both are 0 for all tests */
    uint64_t shards;
    gboolean fail_fast;
};

void run_options_clear(struct run_options *run_options);

/* The table of those before `netem`. Free it with g_free. */
GOptionEntry *run_options_entries(struct run_options *run_options);

#endif
