/* A device's memory pool: segregated free lists in front of the application's allocator.
 *
 * A freed block is kept on the list of its size class and reused, so a device under steady load
 * allocates nothing for a packet. Blocks that stay unused go back to the allocator. */
#ifndef SRD_SUPPORT_POOL_H
#define SRD_SUPPORT_POOL_H

#include "support/list.h"

#include <srd/srd.h>

enum {
    SRD_POOL_STEP = 8,      /* Sizes are rounded up to a multiple of this many bytes. */
    SRD_POOL_CLASSES = 288, /* Blocks of this many steps or more are released at once. */
};

struct srd_size_class {
    struct srd_block *free_list; /* Singly linked, with the block that was freed last in front. */
    size_t count;                /* The length of the free list. */
    size_t low_water;            /* The lowest count since the last trim. */
};

struct srd_pool {
    const struct srd_env *env; /* Supplies the allocator. */
    struct srd_list blocks;    /* Every block, in use or free. */
    size_t free_count;         /* The blocks on all the free lists together. */
    struct srd_size_class classes[SRD_POOL_CLASSES]; /* Indexed by size in steps. */
};

void srd_pool_init(struct srd_pool *pool, const struct srd_env *env);

/* Releases every block, in use or not. */
void srd_pool_clear(struct srd_pool *pool);

/* Returns uninitialised memory that is aligned to SRD_POOL_STEP, or NULL. */
void *srd_pool_alloc(struct srd_pool *pool, size_t size);

/* Returns zeroed memory, or NULL. */
void *srd_pool_calloc(struct srd_pool *pool, size_t size);

/* `memory` may be NULL. */
void srd_pool_free(struct srd_pool *pool, void *memory);

/* Releases the free blocks that were not needed since the previous trim. */
void srd_pool_trim(struct srd_pool *pool);

#ifdef SRD_ASSERTIONS
/* Asserts that the counts match the free lists, and returns the number of blocks. */
size_t srd_pool_check(const struct srd_pool *pool);
#endif

#endif
