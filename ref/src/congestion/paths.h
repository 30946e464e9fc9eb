/* Path selection for one context: packet spraying, by round robin over the UDP source ports.
 *
 * A path that loses a packet, or is much slower than the others, is suspended with exponential
 * backoff, and then gets a single packet as a probe (SRD-PATH-6, SRD-PATH-7). A suspension is
 * counted in packets and not in time, which keeps probes a fixed share of the traffic at any rate.
 */
#ifndef SRD_CONGESTION_PATHS_H
#define SRD_CONGESTION_PATHS_H

#include "support/pool.h"

enum {
    SRD_RECENT_PATHS = 3, /* These are not picked again, so that four stay in use (SRD-PATH-2). */
};

struct srd_path {
    srd_time rtt;       /* This path's smoothed RTT, or 0 before its first sample. */
    uint32_t failures;  /* Losses and slow replies since its last timely reply. */
    uint32_t resume_at; /* With failures, it is suspended until packets_sent reaches this. */
};

struct srd_paths {
    uint32_t count;                    /* The number of paths. */
    uint32_t burst;                    /* The most packets in a row on one path. */
    uint32_t packets_sent;             /* The clock for suspensions. It wraps. */
    uint32_t recent[SRD_RECENT_PATHS]; /* The last paths picked, with the current one first. */
    uint32_t burst_packets;            /* The packets sent since the current path was picked. */
    uint32_t burst_bytes;              /* Their bytes. */
    struct srd_path at[];              /* Indexed by path number. */
};

/* Returns NULL if memory ran out. The result is freed with srd_pool_free. */
struct srd_paths *srd_paths_create(struct srd_pool *pool, const struct srd_config *config,
                                   uint64_t *prng);

/* Picks the path for a first transmission of `size` bytes. A packet that is alone in flight has no
 * load to spread, and does better on a path that has just worked. */
uint32_t srd_paths_pick(struct srd_paths *paths, uint32_t size, uint64_t cwnd, bool is_alone);

/* Picks the path for a retransmission, which is never `previous` (SRD-PATH-4). */
uint32_t srd_paths_pick_other(struct srd_paths *paths, uint32_t previous);

void srd_paths_on_loss(struct srd_paths *paths, uint32_t number);

/* Takes an RTT sample of that path. If the path's RTT is then above `slow`, it is suspended. */
void srd_paths_on_reply(struct srd_paths *paths, uint32_t number, srd_time sample, srd_time slow);

/* Takes an RTT sample from a reply that came after its packet was retransmitted. The path keeps its
 * failures, since the reply was too late (SRD-PATH-6). */
void srd_paths_on_late_reply(struct srd_paths *paths, uint32_t number, srd_time sample);

#endif
