/* A fixed number of buffers for one message each, in one registered region. */
#ifndef TUNNEL_BUFFERS_H
#define TUNNEL_BUFFERS_H

#include "reorder.h"

struct buffer {
    union {
        struct reorder_item received;
        struct {
            struct srd_list link; /* In its flow's `waiting` or `posted`. */
            struct flow *flow;
            srd_time since;      /* When it entered that list. */
            uint32_t generation; /* The peer's, when it was posted. */
            uint32_t sequence;
        } sent;
        struct buffer *next_free;
    };
    size_t size; /* Of the inner packet. */
    uint8_t message[];
};

struct buffers {
    uint8_t *memory;
    size_t stride;
    size_t room; /* For a message. */
    size_t count;
    size_t in_use;
    size_t touched; /* The others have never been used, and take no physical memory. */
    struct buffer *free_list;
    uint32_t key;
};

/* The memory is the pool's. Returns 0 or ENOMEM. */
int buffers_init(struct buffers *buffers, struct srd_pool *pool, struct srd_pd *pd, size_t count,
                 size_t room);

/* Returns NULL if all are in use. */
struct buffer *buffer_take(struct buffers *buffers);
void buffer_put(struct buffers *buffers, struct buffer *buffer);

/* Between a buffer and the id of its WR. */
uint64_t buffer_id(const struct buffers *buffers, const struct buffer *buffer);
struct buffer *buffer_with_id(const struct buffers *buffers, uint64_t id);

struct srd_sge buffer_sge(const struct buffers *buffers, const struct buffer *buffer, size_t size);

static inline uint8_t *buffer_packet(struct buffer *buffer)
{
    return buffer->message + MESSAGE_HEADER;
}

#endif
