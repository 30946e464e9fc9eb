/* The calls of rdma-core 64 that work on every card: ibv_reg_mr_ex, and buffers. The header at hand
 * may or may not declare them, so they have names of their own in C. */
#ifndef VERBS_BUFFERS_H
#define VERBS_BUFFERS_H

#include <stddef.h>
#include <stdint.h>

#define EXPORTED_AS(name) __asm__(#name) __attribute__((visibility("default")))

struct ibv_pd;
struct ibv_mr;
struct buffer;

enum {
    REGION_HAS_IOVA = 1,
    REGION_HAS_ADDRESS = 2,
    REGION_HAS_FILE = 4,
    REGION_HAS_FILE_OFFSET = 8,
    REGION_HAS_BUFFER = 32,
};

/* struct ibv_mr_init_attr. A caller's may end before a member that its mask does not name. */
struct region_attr {
    size_t length;
    int access;
    uint64_t mask;
    uint64_t iova;
    void *address;
    int file;
    uint64_t file_offset;
    void *dma_handle;
    struct buffer *buffer;
};

struct ibv_mr *region_register(struct ibv_pd *pd, const struct region_attr *attr)
    EXPORTED_AS(ibv_reg_mr_ex);

void *buffer_allocate(struct ibv_pd *pd, size_t size, struct buffer **buffer)
    EXPORTED_AS(ibv_alloc_buf);
void buffer_free(struct buffer *buffer) EXPORTED_AS(ibv_free_buf);
int buffer_export(struct buffer *buffer) EXPORTED_AS(ibv_export_buf_dmabuf_fd);
struct ibv_mr *buffer_register(struct ibv_pd *pd, struct buffer *buffer, void *address,
                               size_t length, int access) EXPORTED_AS(ibv_reg_buf_mr);

#endif
