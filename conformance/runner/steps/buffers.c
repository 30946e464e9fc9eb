#include "buffers.h"

struct pool {
    struct buffers *buffers;
    struct host *host; /* NULL if no stream goes there */
    uint64_t count;
    uint64_t repost_after;
};

struct buffers {
    struct pool pools[MAX_HOSTS];
    GHashTable *ids;
};

struct buffers *buffers_new(void)
{
    struct buffers *buffers = g_new0(struct buffers, 1);

    buffers->ids = key_table_new(g_free);
    return buffers;
}

void buffers_free(struct buffers *buffers)
{
    g_hash_table_unref(buffers->ids);
    g_free(buffers);
}

/* A receive queue that is shorter than the pool just makes the pool smaller. */
static void post(struct script *script, const struct pool *pool, uint64_t count)
{
    struct srdlab_request request = protocol_blank_request(SRDLAB_RECV);

    request.length = script->scenario->protocol->receive_size;
    for (; count > 0 && host_can(pool->host, SRDLAB_CAN_RECEIVES); count--) {
        request.id = ++script->testbed->last_handle;
        key_table_get(pool->buffers->ids, NULL, request.id, sizeof(struct key));
        testbed_call(script->testbed, pool->host, &request, NULL);
    }
}

void buffers_add(struct script *script, struct buffers *buffers, struct host *host, uint64_t count,
                 uint64_t repost_after)
{
    struct pool *pool = &buffers->pools[host->index];

    *pool = (struct pool){buffers, host, pool->count + count, repost_after};
    post(script, pool, count);
}

static void repost(void *script, void *subject, uint64_t starts)
{
    const struct pool *pool = subject;

    if (pool->host->starts == starts)
        post(script, pool, 1);
}

bool buffers_observe(struct script *script, struct buffers *buffers, const struct host *host,
                     const struct srdlab_event *received)
{
    struct pool *pool = &buffers->pools[host->index];

    if (!g_hash_table_remove(buffers->ids, &(struct key){.number = received->id}))
        return false;
    /* A QP that is in error would flush the new one too. */
    if (received->status == script->scenario->protocol->status_flushed)
        return true;
    event_queue_add(script->testbed->clock.events,
                    (struct timed_event){host->clock + pool->repost_after, repost, pool,
                                         .detail = host->starts});
    return true;
}

void buffers_on_restart(struct script *script, struct buffers *buffers, const struct host *host)
{
    const struct pool *pool = &buffers->pools[host->index];

    if (pool->host)
        post(script, pool, pool->count);
}
