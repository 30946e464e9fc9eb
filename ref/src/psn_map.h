/* A sliding window's worth of values by PSN: the sender's flights, or the receiver's verdicts.
 *
 * It is a ring of 64 pages of 64 slots, and holds only the pages in use, so an empty map is one
 * null pointer. All the PSNs in a map and in a call lie within SRD_MAX_WINDOW of each other. */
#ifndef SRD_PSN_MAP_H
#define SRD_PSN_MAP_H

#include "heap.h"

struct srd_flight;
struct srd_psn_ring;

union srd_psn_slot {
    struct srd_flight *flight;
    uint8_t verdict;
};

struct srd_psn_map {
    struct srd_psn_ring *ring;
};

static inline bool srd_psn_map_empty(const struct srd_psn_map *map)
{
    return !map->ring;
}

/* NULL if that PSN is absent. */
union srd_psn_slot *srd_psn_map_find(const struct srd_psn_map *map, uint64_t psn);

/* NULL if memory ran out. */
union srd_psn_slot *srd_psn_map_add(struct srd_psn_map *map, struct srd_heap *heap, uint64_t psn);

/* That PSN is present. */
void srd_psn_map_remove(struct srd_psn_map *map, struct srd_heap *heap, uint64_t psn);

/* The lowest PSN present in [from, end), or `end`. Takes constant time. */
uint64_t srd_psn_map_next(const struct srd_psn_map *map, uint64_t from, uint64_t end);

#endif
