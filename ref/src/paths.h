/* A context's paths. They take turns; one that loses a packet or is much slower than the others
 * sits out some turns and then gets a single packet as a probe (SRD-PATH-6, SRD-PATH-7). Counting
 * in turns and not in time keeps probes a fixed share of the traffic at any speed. */
#ifndef SRD_PATHS_H
#define SRD_PATHS_H

#include "device.h"

struct srd_path {
    struct srd_list flights; /* in the order sent */
    srd_time rtt;            /* 0 before the first sample */
    uint8_t strikes;
    uint8_t turns_out;
    uint8_t most_turns_out;
};

struct srd_paths {
    uint32_t count;
    uint32_t cursor;
    uint32_t current;
    uint32_t burst_packets;
    uint32_t burst_bytes;
    struct srd_path at[];
};

/* Free it with srd_heap_put. NULL if memory ran out. */
struct srd_paths *srd_paths_create(struct srd_device *device);

/* The path for a first transmission of `size` bytes. */
uint32_t srd_paths_pick(struct srd_paths *paths, struct srd_device *device, uint32_t size);

/* The path for a retransmission, never `previous` (SRD-PATH-4). */
uint32_t srd_paths_pick_other(struct srd_paths *paths, struct srd_device *device,
                              uint32_t previous);

void srd_path_on_loss(struct srd_path *path);

/* A round trip on this path took `sample`. Above `slow` it is worth leaving. */
void srd_path_on_reply(struct srd_path *path, srd_time sample, srd_time slow);

#endif
