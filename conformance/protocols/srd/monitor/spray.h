/* Checks how a sender sprays its packets over source ports, and how it backs off
 * (spec/paths.md). */
#ifndef MONITOR_SPRAY_H
#define MONITOR_SPRAY_H

#include "host_state.h"

/* Counts events in fixed periods. Too many in one of them are too many for a sliding window too. */
struct rate_counter {
    uint64_t start;
    uint64_t count;
};

/* Counts one event, and returns the count in the current period. */
uint64_t rate_counter_add(struct rate_counter *rate_counter, uint64_t now, uint64_t period);

/* A time in which a sender has had no reply (SRD-CC-2). Zero it at each reply. */
struct silence {
    bool begun;
    uint64_t since;
    struct rate_counter rate_counter;
};

void silence_on_sent(struct host_state *host, struct silence *silence);
void silence_on_nothing_unresolved(const struct host_state *host, struct silence *silence);

/* One context's use of source ports. Starts zeroed. */
struct spray {
    uint64_t packets;
    uint64_t run_port; /* of the latest packets; the next two count those in a row from it */
    uint64_t run_packets;
    uint64_t run_bytes;
    GHashTable *ports;
};

void spray_clear(struct spray *spray);
void spray_on_sent(struct host_state *host, struct spray *spray, uint64_t port, uint64_t bytes);

/* `worked` is true if a packet from that port got a verdict, and false if it was retransmitted. */
void spray_on_outcome(struct spray *spray, uint64_t port, bool worked);

#endif
