#include "heap.h"

#include "number.h"

#include <string.h>

/* Reuse would otherwise hide a use after free from AddressSanitizer. */
#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)0)
#endif

struct srd_block {
    struct srd_list link;
    struct srd_block *next_spare;
    size_t steps;
    max_align_t memory[];
};

void srd_heap_init(struct srd_heap *heap, const struct srd_env *env)
{
    *heap = (struct srd_heap){.env = env};
    srd_list_init(&heap->blocks);
}

static void release(struct srd_heap *heap, struct srd_block *block)
{
    srd_list_remove(&block->link);
    ASAN_UNPOISON_MEMORY_REGION(block->memory, block->steps * SRD_HEAP_STEP);
    heap->env->release(heap->env->context, block);
}

void srd_heap_clear(struct srd_heap *heap)
{
    while (!srd_list_empty(&heap->blocks))
        release(heap, SRD_LIST_FIRST(&heap->blocks, struct srd_block, link));
    srd_heap_init(heap, heap->env);
}

static struct srd_block *take_spare(struct srd_heap *heap, struct srd_size_class *class)
{
    struct srd_block *block = class->spares;

    class->spares = block->next_spare;
    class->count--;
    class->unneeded = srd_min(class->unneeded, class->count);
    heap->spare_count--;
    return block;
}

static struct srd_block *allocate(struct srd_heap *heap, size_t steps)
{
    size_t size = sizeof(struct srd_block) + steps * SRD_HEAP_STEP;
    struct srd_block *block = heap->env->allocate(heap->env->context, size);

    if (!block)
        return NULL;
    block->steps = steps;
    srd_list_init(&block->link);
    srd_list_append(&heap->blocks, &block->link);
    ASAN_POISON_MEMORY_REGION(block->memory, steps * SRD_HEAP_STEP);
    return block;
}

void *srd_heap_get_dirty(struct srd_heap *heap, size_t size)
{
    size_t steps = (size + SRD_HEAP_STEP - 1) / SRD_HEAP_STEP;
    struct srd_block *block;

    if (steps < SRD_HEAP_CLASSES && heap->classes[steps].spares)
        block = take_spare(heap, &heap->classes[steps]);
    else
        block = allocate(heap, steps);
    if (!block)
        return NULL;
    ASAN_UNPOISON_MEMORY_REGION(block->memory, size);
    return block->memory;
}

void *srd_heap_get(struct srd_heap *heap, size_t size)
{
    void *memory = srd_heap_get_dirty(heap, size);

    return memory ? memset(memory, 0, size) : NULL;
}

void srd_heap_put(struct srd_heap *heap, void *memory)
{
    struct srd_block *block = SRD_CONTAINER(memory, struct srd_block, memory);

    if (!block)
        return;
    if (block->steps >= SRD_HEAP_CLASSES) {
        release(heap, block);
        return;
    }
    struct srd_size_class *class = &heap->classes[block->steps];

    ASAN_POISON_MEMORY_REGION(block->memory, block->steps * SRD_HEAP_STEP);
    block->next_spare = class->spares;
    class->spares = block;
    class->count++;
    heap->spare_count++;
}

void srd_heap_trim(struct srd_heap *heap)
{
    for (size_t i = 0; i < SRD_HEAP_CLASSES; i++) {
        struct srd_size_class *class = &heap->classes[i];

        for (size_t left = class->unneeded; left > 0; left--)
            release(heap, take_spare(heap, class));
        class->unneeded = class->count;
    }
}
