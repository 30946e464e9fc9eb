/* A context's paths. They take turns; one that loses a packet or is much slower than the others
 * sits out for a while and then gets a single packet as a probe (SRD-PATH-6, SRD-PATH-7). Counting
 * in packets and not in time keeps probes a fixed share of the traffic at any speed. */
#ifndef SRD_PATHS_H
#define SRD_PATHS_H

#include "device.h"

enum {
    SRD_RECENT_PATHS = 3, /* are not picked again, so that four stay in use (SRD-PATH-2) */
};

struct srd_path {
    struct srd_list flights; /* in the order sent */
    srd_time rtt;            /* 0 before the first sample */
    uint32_t strikes;
    uint32_t back_at; /* with strikes: it sits out until so many packets have been sent */
};

struct srd_paths {
    uint32_t count;
    uint32_t burst;
    uint32_t sent;                     /* packets; it wraps */
    uint32_t recent[SRD_RECENT_PATHS]; /* the latest first */
    uint32_t burst_packets;
    uint32_t burst_bytes;
    struct srd_path at[];
};

/* Free it with srd_heap_put. NULL if memory ran out. */
struct srd_paths *srd_paths_create(struct srd_device *device);

/* The path for a first transmission of `size` bytes, under that in-flight limit. One that is alone
 * in flight has no load to spread, and does better on a path that has just worked. */
uint32_t srd_paths_pick(struct srd_paths *paths, uint32_t size, uint64_t limit, bool is_alone);

/* The path for a retransmission, never `previous` (SRD-PATH-4). */
uint32_t srd_paths_pick_other(struct srd_paths *paths, uint32_t previous);

void srd_paths_on_loss(struct srd_paths *paths, uint32_t number);

/* A round trip on that path took `sample`. Above `slow` it is worth leaving. */
void srd_paths_on_reply(struct srd_paths *paths, uint32_t number, srd_time sample, srd_time slow);

#endif
