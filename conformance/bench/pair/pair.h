/* Starts the two ends of a measurement, which are programs of peers/, and reads its result. */
#ifndef BENCH_PAIR_H
#define BENCH_PAIR_H

#include "common/address.h"

#include <stdio.h>

enum side {
    CLIENT,
    SERVER,
};

struct pair {
    const char *transport;
    uint64_t time;
    uint64_t pause; /* 0 for polling */
    unsigned size;
    unsigned mtu;
    bool is_stream;
    struct srdlab_address addresses[2];
    GPid processes[2];
    FILE *outputs[2];
};

/* Start the server first. Returns once that end is ready. */
void pair_start(struct pair *pair, enum side side);

/* Appends the measured doubles, and stops both ends. Returns false if a request went unanswered. */
bool pair_finish(struct pair *pair, GArray *values);

#endif
