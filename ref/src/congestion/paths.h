/* Path selection for one context: adaptive packet spraying over the UDP source ports.
 *
 * The core is REPS (Recycled Entropy Packet Spraying, Bonato et al., arXiv 2407.21625). A path that
 * has just brought a quick reply is recycled for one more packet, so each route keeps the load that
 * it carries well. When there is nothing to recycle, the sender explores. After a timeout it
 * freezes: for a while it reuses the paths that worked last, since others may be dead too.
 *
 * REPS explores at random among 65,536 ports. A device has few, so two things are added:
 *
 * - Exploration goes round the paths in laps, and a path with failures sits out most laps
 *   (SRD-PATH-6). The rule is relative, so it still spreads the load when every path loses packets.
 * - A slow sweep probes every path in turn, whatever is known of it. That keeps enough paths in use
 *   (SRD-PATH-2, SRD-PATH-3), and finds those that have healed (SRD-PATH-7). It counts packets and
 *   not time, so probes are the same share of the traffic at any rate. */
#ifndef SRD_CONGESTION_PATHS_H
#define SRD_CONGESTION_PATHS_H

#include <srd/srd.h>

enum {
    SRD_RECYCLED_PATHS = 32, /* A power of two. */
    SRD_FAILURE_BITS = 4,
};

/* What a transmission has shown of its path. */
enum srd_path_outcome {
    SRD_PATH_QUICK,     /* It was answered as quickly as most, so the path is recycled. */
    SRD_PATH_DELIVERED, /* It arrived, but other paths may be better. */
    SRD_PATH_FAILED,    /* It was lost, or was far slower than the others. */
};

struct srd_paths {
    uint32_t burst_bytes;  /* The bytes sent since the current path was picked. */
    uint16_t count;        /* The number of paths. */
    uint16_t frozen_for;   /* The packets to send before exploration resumes. */
    uint8_t burst_packets; /* The packets sent since the current path was picked. */
    uint8_t current;       /* The path of the last packet. */
    uint8_t explored;      /* The path that exploration came to last. */
    uint8_t lap;           /* How often exploration has gone round. It wraps. */
    uint8_t probed;        /* The path that was probed last. */
    uint8_t probe_credit;  /* The packets that count toward the next probe. */
    uint8_t newest;        /* The index of the latest entry in `recycled`. */
    uint8_t unused;        /* How many of the latest entries have not been used again. */
    uint8_t recycled[SRD_RECYCLED_PATHS]; /* A ring of the paths with the last quick replies. */
    /* For each path, a saturating count of its failures in a row. */
    uint8_t failures[SRD_MAX_PATHS * SRD_FAILURE_BITS / 8];
};

/* `first` is a path that is thought to work. It may come from the network, and be any number. */
void srd_paths_init(struct srd_paths *paths, const struct srd_config *config, uint32_t first);

/* Picks the path for a first transmission of `size` bytes. A burst has at most `room` bytes. With
 * `keeps_path`, the packet mostly follows the last one, whatever the room and the burst are. */
uint32_t srd_paths_pick(struct srd_paths *paths, const struct srd_config *config, uint32_t size,
                        uint64_t room, bool keeps_path);

/* Picks the path for a retransmission, which is never `previous` (SRD-PATH-4). */
uint32_t srd_paths_pick_other(struct srd_paths *paths, uint32_t previous);

/* Returns the `first` with which a new start goes on with the sweep, and ends the last burst. */
uint8_t srd_paths_resume_at(const struct srd_paths *paths);

/* Returns whether that has changed the path's count of failures. */
bool srd_paths_report(struct srd_paths *paths, uint32_t path, enum srd_path_outcome outcome);

/* Reports that a retransmission timer has expired. */
void srd_paths_freeze(struct srd_paths *paths);

/* Returns the path's failures in a row, counted up to 8. */
unsigned srd_paths_failures(const struct srd_paths *paths, uint32_t path);
bool srd_paths_have_failures(const struct srd_paths *paths);

#endif
