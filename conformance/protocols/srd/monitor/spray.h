/* How a sender spreads its packets and backs off (spec/paths.md). */
#ifndef MONITOR_SPRAY_H
#define MONITOR_SPRAY_H

#include "host_state.h"

/* Counts events in fixed periods. Any period is as good as a sliding one for an accusation. */
struct rate_counter {
    uint64_t start;
    uint64_t count;
};

/* Counts one, and gives the count in the current period. */
uint64_t rate_counter_add(struct rate_counter *rate_counter, uint64_t now, uint64_t period);

/* Zero it at each reply. */
struct silence {
    bool begun;
    uint64_t since;
    struct rate_counter rate_counter;
};

void silence_on_sent(struct host_state *host, struct silence *silence);

/* One context's use of source ports. Starts zeroed. */
struct spray {
    uint64_t packets;
    uint64_t run_port;
    uint64_t run_packets;
    uint64_t run_bytes;
    GHashTable *ports;
};

void spray_clear(struct spray *spray);
void spray_on_sent(struct host_state *host, struct spray *spray, uint64_t port, uint64_t bytes);

/* A packet from that port was the last transmission of its PSN, or was not. */
void spray_on_outcome(struct spray *spray, uint64_t port, bool worked);

#endif
