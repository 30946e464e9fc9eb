/* The command line. */
#ifndef TUNNEL_OPTIONS_H
#define TUNNEL_OPTIONS_H

#include "prefix.h"

enum {
    MAX_PREFIXES = 256,
    EXIT_USAGE = 2,
};

struct options {
    const char *interface; /* NULL only with `wants_status`. */
    unsigned interface_index;
    bool wants_status;
    bool redirects;
    uint8_t mode;
    uint16_t port;
    size_t max_peers;
    size_t max_flows;
    size_t peer_count; /* 0 stands for the interface's subnets. */
    struct prefix peers[MAX_PREFIXES];
};

/* Exits after --help, --version or a mistake. */
void options_parse(int count, char **words, struct options *options);

#endif
