#include "heap.h"

#include "support/number.h"

#include <stdlib.h>
#include <string.h>

static void *allocate(void *context, size_t size)
{
    struct heap *heap = context;

    if (srd_prng_below(&heap->prng, 100) < heap->failing_percent) {
        heap->failures++;
        return NULL;
    }
    heap->blocks++;
    return malloc(size);
}

static void release(void *context, void *block)
{
    ((struct heap *)context)->blocks--;
    free(block);
}

static uint64_t next_random(void *context)
{
    return srd_mix(++((struct heap *)context)->prng);
}

/* NOLINTBEGIN(performance-no-int-to-ptr) */
static bool read_memory(void *context, void *owner, uint64_t address, void *to, size_t size)
{
    (void)context, (void)owner;
    memcpy(to, (const void *)(uintptr_t)address, size);
    return true;
}

static bool write_memory(void *context, void *owner, uint64_t address, const void *from,
                         size_t size)
{
    (void)context, (void)owner;
    memcpy((void *)(uintptr_t)address, from, size);
    return true;
}
/* NOLINTEND(performance-no-int-to-ptr) */

struct srd_env heap_env(struct heap *heap)
{
    return (struct srd_env){heap, allocate, release, next_random, read_memory, write_memory};
}
