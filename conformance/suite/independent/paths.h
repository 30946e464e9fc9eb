/* The choice of source ports in one context (paths.md). A path is the index of its port. */
#ifndef PATHS_H
#define PATHS_H

#include "device.h"

struct path {
    uint64_t losses;      /* in a row */
    uint64_t rests_until; /* by the count of the context's data packets */
};

struct paths {
    struct device *device;
    struct path *all;
    unsigned count;
    uint64_t packets;
    unsigned latest;  /* of the latest data packet */
    unsigned current; /* of the burst */
    uint64_t burst_packets;
    uint64_t burst_bytes;
};

void paths_init(struct paths *paths, struct device *device);
void paths_clear(struct paths *paths);

unsigned paths_for_open(const struct paths *paths, unsigned previous);
unsigned paths_for_new(struct paths *paths, size_t length);
unsigned paths_for_retransmission(struct paths *paths, unsigned previous);

void paths_lost(struct paths *paths, unsigned path);
void paths_delivered(struct paths *paths, unsigned path);

#endif
