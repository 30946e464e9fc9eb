#include "ring.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

/* The card puts this in a doorbell that it has read. No program writes it. */
#define NOT_RUNG UINT32_MAX

uint64_t efa_ring_entries_offset(const struct efa_ring *ring)
{
    return ring->offset + RING_DOORBELL_SIZE;
}

uint64_t efa_ring_entries_size(const struct efa_ring *ring)
{
    uint64_t page = (uint64_t)getpagesize();

    return ((uint64_t)ring->capacity * ring->entry_size + page - 1) / page * page;
}

bool efa_ring_open(struct efa_ring *ring, const struct efa_context *context,
                   enum efa_ring_kind kind, uint32_t handle)
{
    uint32_t first = kind == RING_OF_CQ ? 0 : EFA_MAX_CQS + (kind - RING_OF_SENDS) * EFA_MAX_QPS;

    ring->offset = (uint64_t)RING_PLACE_SIZE * (1 + first + handle);
    uint8_t *place = mmap(NULL, RING_DOORBELL_SIZE + efa_ring_entries_size(ring),
                          PROT_READ | PROT_WRITE, MAP_SHARED, context->file, (off_t)ring->offset);

    if (place == MAP_FAILED)
        return false;
    ring->doorbell = (void *)place;
    ring->entries = place + RING_DOORBELL_SIZE;
    efa_ring_reset(ring);
    return true;
}

void efa_ring_close(struct efa_ring *ring, const struct efa_context *context)
{
    if (!ring->doorbell)
        return;
    munmap((void *)ring->doorbell, RING_DOORBELL_SIZE + efa_ring_entries_size(ring));
    /* The next ring in this place has to begin as zeros. */
    fallocate(context->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)ring->offset,
              RING_PLACE_SIZE);
}

void efa_ring_reset(struct efa_ring *ring)
{
    ring->produced = ring->consumed = 0;
    atomic_store(ring->doorbell, NOT_RUNG);
}

bool efa_ring_take_doorbell(struct efa_ring *ring, uint32_t *value)
{
    if (atomic_load(ring->doorbell) == NOT_RUNG)
        return false;
    *value = atomic_exchange(ring->doorbell, NOT_RUNG);
    return true;
}
