#include "buffers.h"

#include "objects.h"

#include <unistd.h>

struct buffer {
    struct ibv_pd *pd;
    void *bytes;
    size_t size;
};

void *buffer_allocate(struct ibv_pd *pd, size_t size, struct buffer **buffer)
{
    struct buffer *made = malloc(sizeof *made);
    void *bytes = NULL;

    if (!made || posix_memalign(&bytes, (size_t)sysconf(_SC_PAGESIZE), size) != 0) {
        free(made);
        return refuse(ENOMEM);
    }
    *made = (struct buffer){pd, bytes, size};
    *buffer = made;
    return bytes;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->bytes);
    free(buffer);
}

/* It is no dma-buf. */
int buffer_export(struct buffer *buffer)
{
    (void)buffer;
    errno = ENODATA;
    return -1;
}

static bool is_in_its_buffer(const struct ibv_pd *pd, const struct region_attr *attr)
{
    const struct buffer *buffer = attr->buffer;
    uintptr_t offset = (uintptr_t)attr->address - (uintptr_t)buffer->bytes;

    return buffer->pd == pd && offset <= buffer->size && attr->length <= buffer->size - offset;
}

struct ibv_mr *region_register(struct ibv_pd *pd, const struct region_attr *attr)
{
    const uint64_t optional = REGION_HAS_IOVA | REGION_HAS_BUFFER;

    if (attr->mask & ~(optional | REGION_HAS_ADDRESS | REGION_HAS_FILE_OFFSET))
        return refuse(EOPNOTSUPP);
    if ((attr->mask & ~optional) != REGION_HAS_ADDRESS ||
        (attr->mask & REGION_HAS_BUFFER && !is_in_its_buffer(pd, attr)))
        return refuse(EINVAL);
    return ibv_reg_mr_iova2(pd, attr->address, attr->length,
                            attr->mask & REGION_HAS_IOVA ? attr->iova : (uintptr_t)attr->address,
                            (unsigned)attr->access);
}

struct ibv_mr *buffer_register(struct ibv_pd *pd, struct buffer *buffer, void *address,
                               size_t length, int access)
{
    return region_register(pd, &(struct region_attr){length, access,
                                                     REGION_HAS_ADDRESS | REGION_HAS_BUFFER,
                                                     .address = address, .buffer = buffer});
}
