/* The options that 'devices' and 'exec' share. */
#ifndef CLI_CLUSTER_OPTIONS_H
#define CLI_CLUSTER_OPTIONS_H

#include "device/cluster/cluster.h"

enum {
    CLUSTER_OPTIONS_ENTRIES = 10,
};

struct cluster_options {
    GOptionEntry entries[CLUSTER_OPTIONS_ENTRIES];
    /* As given, or NULL. */
    char *devices;
    char *paths;
    char *mtu;
    char *seed;
    char *timers;
    char *netem;
    char *trace;
    char *pcap;
    char **faults;
    /* Once it has been read. */
    struct cluster_config options;
    struct netem impairment;
    struct trace *loaded_trace;
};

void cluster_options_init(struct cluster_options *request);
void cluster_options_clear(struct cluster_options *request);

/* Fills in the options, all but the folder. */
bool cluster_options_read(struct cluster_options *request, GError **error);

/* Blocks those that end a program, and SIGCHLD if asked to. Gives a signalfd for them. */
int cluster_options_signals(bool with_children);

/* Says which rules of a rack_tally never fired. */
void cluster_options_warn(const json_t *counters);

#endif
