/* The options that 'devices' and 'exec' share. */
#ifndef CLI_RACKS_H
#define CLI_RACKS_H

#include "rack/rack.h"

enum {
    RACK_REQUEST_ENTRIES = 10,
};

struct rack_request {
    GOptionEntry entries[RACK_REQUEST_ENTRIES];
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
    struct rack_options options;
    struct netem impairment;
    struct trace *loaded_trace;
};

void rack_request_init(struct rack_request *request);
void rack_request_clear(struct rack_request *request);

/* Fills in the options, all but the folder. */
bool rack_request_read(struct rack_request *request, GError **error);

/* Blocks those that end a program, and SIGCHLD if asked to. Gives a signalfd for them. */
int rack_request_signals(bool with_children);

/* Says which rules of a rack_tally never fired. */
void rack_request_warn(const json_t *tally);

#endif
