/* The layout of a context's memory file, and the rings in it. Each queue has a fixed place, by its
 * handle. The file is sparse, so only what is used takes memory. */
#ifndef EFA_RING_H
#define EFA_RING_H

#include "objects.h"

enum efa_ring_kind {
    RING_OF_CQ,
    RING_OF_SENDS,
    RING_OF_RECEIVES,
};

enum {
    RING_DOORBELL_SIZE = 1 << 16, /* the largest page of any processor */
    RING_MAX_SIZE = SRD_MAX_CQ_DEPTH * sizeof(struct efa_completion),
    RING_PLACE_SIZE = RING_DOORBELL_SIZE + RING_MAX_SIZE,
    RING_FILE_SIZE = RING_PLACE_SIZE * (1 + EFA_MAX_CQS + 2 * EFA_MAX_QPS),
};

/* The caller has set `capacity` and `entry_size`. Returns false if memory is short. */
bool efa_ring_open(struct efa_ring *ring, const struct efa_context *context,
                   enum efa_ring_kind kind, uint32_t handle);

/* Accepts one that is not open. */
void efa_ring_close(struct efa_ring *ring, const struct efa_context *context);

/* Sets both counts to 0, and forgets the doorbell. */
void efa_ring_reset(struct efa_ring *ring);

/* Returns whether the doorbell was written since the last call, even with the same value. */
bool efa_ring_take_doorbell(struct efa_ring *ring, uint32_t *value);

/* What libefa has to map. */
uint64_t efa_ring_entries_offset(const struct efa_ring *ring);
uint64_t efa_ring_entries_size(const struct efa_ring *ring);

static inline bool efa_ring_can_have(uint32_t capacity)
{
    return (capacity & (capacity - 1)) == 0;
}

static inline uint8_t *efa_ring_entry(const struct efa_ring *ring, uint32_t index)
{
    return ring->entries + (size_t)(index & (ring->capacity - 1)) * ring->entry_size;
}

#endif
