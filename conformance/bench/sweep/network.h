/* The space of ordinary networks that 'srdlab bench sweep' samples. In each, some senders reach one
 * receiver over a chain of store-and-forward links, the slowest of which is the bottleneck. */
#ifndef BENCH_SWEEP_NETWORK_H
#define BENCH_SWEEP_NETWORK_H

#include "common/units.h"

enum {
    SWEEP_MAX_HOPS = 3,
    SWEEP_OVERHEAD = 42,    /* The Ethernet, IPv4 and UDP headers of a frame. */
    SWEEP_SRD_HEADERS = 44, /* A SEND's header and CRC. */
};

enum sweep_change {
    SWEEP_NOTHING,
    SWEEP_LATE_JOINERS,
    SWEEP_LONGER_ROUTE,
    SWEEP_SHORTER_ROUTE,
    SWEEP_CHANGES,
};

struct sweep_network {
    uint64_t seed;
    unsigned hops;
    unsigned bottleneck;          /* If it is not the first hop, each sender has its own first. */
    double rates[SWEEP_MAX_HOPS]; /* In bits a second, the same in both directions. */
    unsigned queue;               /* The packets that each link's drop-tail queue holds. */
    unsigned mtu;
    unsigned message; /* The mean size of a SEND. */
    unsigned spread;  /* The sizes are uniform within this of the mean. */
    unsigned senders;
    unsigned joiners; /* How many of the senders start late. */
    enum sweep_change change;
    uint64_t first_delay;   /* The propagation time there and back, before the change. */
    uint64_t last_delay;    /* The same after it. */
    uint64_t change_at;     /* When the route changes, or the first joiner starts. */
    uint64_t join_interval; /* The time from one joiner to the next. It may be 0. */
};

/* Every seed gives a network within the limits that docs/benchmarks.md states. */
struct sweep_network sweep_network_draw(uint64_t seed);

/* The time that the bottleneck takes for one data packet, in nanoseconds. */
double sweep_packet_time(const struct sweep_network *network);

/* A round trip after the change, or the time of one packet from each sender if that is longer. */
uint64_t sweep_turn(const struct sweep_network *network);

uint64_t sweep_last_change(const struct sweep_network *network);

/* Returns one line for people. The caller frees it. */
char *sweep_network_describe(const struct sweep_network *network);

#endif
