#include "support/pool.h"

#include "support/assert.h"
#include "support/number.h"

#include <string.h>

/* Reuse would otherwise hide a use after free from AddressSanitizer. */
#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)0)
#endif

struct srd_block {
    struct srd_list link; /* In the pool's list of all blocks. */
    union {
        size_t steps;                /* In use: the size of `memory`, in units of SRD_POOL_STEP. */
        struct srd_block *next_free; /* On a free list, which tells its size. */
    };
    uint64_t memory[]; /* What the caller gets. */
};

void srd_pool_init(struct srd_pool *pool, const struct srd_env *env)
{
    *pool = (struct srd_pool){.env = env};
    srd_list_init(&pool->blocks);
}

static void release(struct srd_pool *pool, struct srd_block *block)
{
    srd_list_remove(&block->link);
    ASAN_UNPOISON_MEMORY_REGION(block->memory, block->steps * SRD_POOL_STEP);
    pool->env->release(pool->env->context, block);
}

static struct srd_block *pop_free(struct srd_pool *pool, struct srd_size_class *class)
{
    struct srd_block *block = class->free_list;

    SRD_ASSERT(block && class->count > 0);
    class->free_list = block->next_free;
    block->steps = (size_t)(class - pool->classes);
    class->count--;
    class->low_water = srd_min(class->low_water, class->count);
    pool->free_count--;
    return block;
}

static struct srd_block *allocate(struct srd_pool *pool, size_t steps)
{
    size_t size = sizeof(struct srd_block) + steps * SRD_POOL_STEP;
    struct srd_block *block = pool->env->allocate(pool->env->context, size);

    if (!block)
        return NULL;
    block->steps = steps;
    srd_list_init(&block->link);
    srd_list_append(&pool->blocks, &block->link);
    ASAN_POISON_MEMORY_REGION(block->memory, steps * SRD_POOL_STEP);
    return block;
}

void *srd_pool_alloc(struct srd_pool *pool, size_t size)
{
    size_t steps = (size + SRD_POOL_STEP - 1) / SRD_POOL_STEP;
    struct srd_block *block;

    if (steps < SRD_POOL_CLASSES && pool->classes[steps].free_list)
        block = pop_free(pool, &pool->classes[steps]);
    else
        block = allocate(pool, steps);
    if (!block)
        return NULL;
    ASAN_UNPOISON_MEMORY_REGION(block->memory, size);
    return block->memory;
}

void *srd_pool_calloc(struct srd_pool *pool, size_t size)
{
    void *memory = srd_pool_alloc(pool, size);

    return memory ? memset(memory, 0, size) : NULL;
}

void srd_pool_free(struct srd_pool *pool, void *memory)
{
    struct srd_block *block = SRD_CONTAINER(memory, struct srd_block, memory);

    if (!block)
        return;
    if (block->steps >= SRD_POOL_CLASSES) {
        release(pool, block);
        return;
    }
    struct srd_size_class *class = &pool->classes[block->steps];

    ASAN_POISON_MEMORY_REGION(block->memory, block->steps * SRD_POOL_STEP);
    block->next_free = class->free_list;
    class->free_list = block;
    class->count++;
    pool->free_count++;
}

/* As many blocks as the low-water mark lay on a free list for the whole period, unused. */
void srd_pool_trim(struct srd_pool *pool)
{
    for (size_t i = 0; i < SRD_POOL_CLASSES; i++) {
        struct srd_size_class *class = &pool->classes[i];

        for (size_t left = class->low_water; left > 0; left--)
            release(pool, pop_free(pool, class));
        class->low_water = class->count;
    }
}

void srd_pool_clear(struct srd_pool *pool)
{
    for (size_t i = 0; i < SRD_POOL_CLASSES; i++) {
        while (pool->classes[i].free_list)
            release(pool, pop_free(pool, &pool->classes[i]));
    }
    while (!srd_list_empty(&pool->blocks))
        release(pool, SRD_LIST_FIRST(&pool->blocks, struct srd_block, link));
}

#ifdef SRD_ASSERTIONS
size_t srd_pool_check(const struct srd_pool *pool)
{
    size_t free_count = 0;

    for (size_t steps = 0; steps < SRD_POOL_CLASSES; steps++) {
        const struct srd_size_class *class = &pool->classes[steps];
        size_t count = 0;

        for (const struct srd_block *block = class->free_list; block; block = block->next_free) {
            count++;
            SRD_ASSERT(count <= class->count); /* A double free makes the list a loop. */
        }
        SRD_ASSERT(count == class->count);
        SRD_ASSERT(class->low_water <= count);
        free_count += count;
    }
    SRD_ASSERT(free_count == pool->free_count);
    return srd_list_length(&pool->blocks);
}
#endif
