/* A device's memory. Freed blocks are kept by size and reused, so a warm device allocates nothing
 * for a packet; those that stay unused go back to the allocator. */
#ifndef SRD_HEAP_H
#define SRD_HEAP_H

#include "list.h"

#include <srd/srd.h>

enum {
    SRD_HEAP_STEP = 16,
    SRD_HEAP_CLASSES = 144, /* up to the default number of paths; larger blocks are not kept */
};

struct srd_block;

struct srd_size_class {
    struct srd_block *spares;
    size_t count;
    size_t unneeded; /* the lowest count since the last trim */
};

struct srd_heap {
    const struct srd_env *env;
    struct srd_list blocks; /* used and spare */
    size_t spare_count;
    struct srd_size_class classes[SRD_HEAP_CLASSES];
};

void srd_heap_init(struct srd_heap *heap, const struct srd_env *env);

/* Releases every block, in use or not. */
void srd_heap_clear(struct srd_heap *heap);

/* Memory with anything in it, or NULL. */
void *srd_heap_get_dirty(struct srd_heap *heap, size_t size);

/* Zeroed memory, or NULL. */
void *srd_heap_get(struct srd_heap *heap, size_t size);

/* Takes NULL too. */
void srd_heap_put(struct srd_heap *heap, void *memory);

/* Releases the spare blocks that were not needed since the previous trim. */
void srd_heap_trim(struct srd_heap *heap);

#endif
