/* The options that 'devices' and 'exec' share. */
#ifndef CLI_CLUSTER_OPTIONS_H
#define CLI_CLUSTER_OPTIONS_H

#include "device/cluster/cluster.h"

enum {
    CLUSTER_OPTIONS_ENTRIES = 13,
};

struct cluster_options {
    GOptionEntry entries[CLUSTER_OPTIONS_ENTRIES];
    /* The text of each option, or NULL if it was not given. */
    char *devices;
    char *paths;
    char *topology;
    char *mtu;
    char *seed;
    char *timers;
    char *extensions;
    char *netem;
    char *trace;
    char *pcap;
    char **faults;
    /* cluster_options_read fills these in. */
    struct cluster_config options;
    struct netem impairment;
    struct trace *loaded_trace;
    struct topology *loaded_topology;
    struct port_settings ports;
};

void cluster_options_init(struct cluster_options *request);
void cluster_options_clear(struct cluster_options *request);

/* Parses the options into request->options. The caller sets the folder. */
bool cluster_options_read(struct cluster_options *request, GError **error);

/* Gives the capture its name, if there is one. Otherwise cluster_options_clear removes it. */
bool cluster_options_end_capture(struct cluster_options *request, GError **error);

/* Blocks SIGINT, SIGTERM, SIGHUP and, if asked to, SIGCHLD. Returns a signalfd for them. */
int cluster_options_signals(bool with_children);

/* Warns of each fault rule that never fired. */
void cluster_options_warn(const json_t *counters);

#endif
