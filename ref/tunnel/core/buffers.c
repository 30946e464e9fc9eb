#include "buffers.h"

#include <errno.h>

enum {
    CACHE_LINE = 64,
};

int buffers_init(struct buffers *buffers, struct srd_pool *pool, struct srd_pd *pd, size_t count,
                 size_t room)
{
    size_t stride = (sizeof(struct buffer) + room + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;

    *buffers = (struct buffers){srd_pool_alloc(pool, count * stride), stride, room, .count = count};
    if (!buffers->memory)
        return ENOMEM;
    return srd_region_register(pd, (uintptr_t)buffers->memory, count * stride, SRD_LOCAL_WRITE,
                               &buffers->key);
}

struct buffer *buffer_take(struct buffers *buffers)
{
    struct buffer *buffer = buffers->free_list;

    if (buffers->in_use == buffers->count)
        return NULL;
    buffers->in_use++;
    if (!buffer)
        return buffer_with_id(buffers, buffers->touched++ * buffers->stride);
    buffers->free_list = buffer->next_free;
    return buffer;
}

void buffer_put(struct buffers *buffers, struct buffer *buffer)
{
    SRD_ASSERT(buffers->in_use > 0);
    buffers->in_use--;
    buffer->next_free = buffers->free_list;
    buffers->free_list = buffer;
}

uint64_t buffer_id(const struct buffers *buffers, const struct buffer *buffer)
{
    return (uint64_t)((const uint8_t *)buffer - buffers->memory);
}

struct buffer *buffer_with_id(const struct buffers *buffers, uint64_t id)
{
    SRD_ASSERT(id < buffers->count * buffers->stride);
    return (struct buffer *)(void *)(buffers->memory + id);
}

struct srd_sge buffer_sge(const struct buffers *buffers, const struct buffer *buffer, size_t size)
{
    return (struct srd_sge){(uintptr_t)buffer->message, (uint32_t)size, buffers->key};
}
