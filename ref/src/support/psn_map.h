/* A map from the packet sequence numbers (PSNs) of a sliding window to small values. A sender keeps
 * its sent packets in one, and a receiver its verdicts.
 *
 * It is a ring buffer of 64 pages of 64 slots, with a two-level bitmap of what is present. Only the
 * pages in use are allocated, so an empty map is one null pointer. All the PSNs in a map and in a
 * call must lie within SRD_MAX_WINDOW of each other. */
#ifndef SRD_SUPPORT_PSN_MAP_H
#define SRD_SUPPORT_PSN_MAP_H

#include "support/pool.h"

union srd_psn_slot {
    void *pointer;   /* A sender's value. */
    uint8_t verdict; /* A receiver's value. */
};

struct srd_psn_map {
    struct srd_psn_ring *ring; /* NULL while the map is empty. */
};

static inline bool srd_psn_map_empty(const struct srd_psn_map *map)
{
    return !map->ring;
}

/* Returns NULL if that PSN is absent. */
union srd_psn_slot *srd_psn_map_find(const struct srd_psn_map *map, uint64_t psn);

/* Returns the PSN's slot for the caller to fill, or NULL if memory ran out. */
union srd_psn_slot *srd_psn_map_add(struct srd_psn_map *map, struct srd_pool *pool, uint64_t psn);

/* That PSN must be present. */
void srd_psn_map_remove(struct srd_psn_map *map, struct srd_pool *pool, uint64_t psn);

/* Returns the lowest PSN present in [from, end), or else `end`, in constant time. */
uint64_t srd_psn_map_next(const struct srd_psn_map *map, uint64_t from, uint64_t end);

#endif
