/* The adapter's memory: regions, and the buffers of WRs. */
#include "adapter.h"

#include <isa-l/crc.h>
#include <string.h>

enum {
    BLOCK_BITS = 28,
};

static uint8_t *memory_at(const struct adapter *adapter, uint64_t address, size_t size)
{
    uint64_t block = address >> BLOCK_BITS;
    uint64_t offset = address - (block << BLOCK_BITS);
    struct buffer *buffer = g_hash_table_lookup(adapter->memory, &block);

    return buffer && offset + size <= buffer->size ? buffer->bytes + offset : NULL;
}

bool verbs_read_memory(void *adapter, void *owner, uint64_t address, void *to, size_t size)
{
    const uint8_t *from = memory_at(adapter, address, size);

    (void)owner;
    return from && memcpy(to, from, size);
}

bool verbs_write_memory(void *adapter, void *owner, uint64_t address, const void *from, size_t size)
{
    uint8_t *to = memory_at(adapter, address, size);

    (void)owner;
    return to && memcpy(to, from, size);
}

bool memory_is_too_large(const struct srdlab_request *request)
{
    return MAX(request->data.size, request->length) >> BLOCK_BITS;
}

uint32_t memory_digest(const uint8_t *bytes, size_t size)
{
    return ~crc32_iscsi((uint8_t *)bytes, (int)size, UINT32_MAX);
}

/* It holds the request's data or pattern, or `length` zeros. */
static struct buffer *buffer_new(struct adapter *adapter, uint64_t handle,
                                 const struct srdlab_request *request)
{
    uint64_t size = MAX(request->data.size, request->length);
    struct buffer *buffer = g_malloc0(sizeof *buffer + size);

    buffer->handle = handle;
    buffer->block = ++adapter->last_block;
    buffer->address =
        adapter->is_offloaded ? (uintptr_t)buffer->bytes : buffer->block << BLOCK_BITS;
    buffer->size = size;
    buffer->wants_digest = request->digest;
    if (request->pattern)
        srdlab_fill_pattern(buffer->bytes, size, (uint32_t)request->pattern);
    else if (request->data.size > 0)
        memcpy(buffer->bytes, request->data.data, request->data.size);
    return buffer;
}

/* Adds the buffer to the table if it has its key, and frees it otherwise. */
static struct buffer *keep(struct adapter *adapter, GHashTable *table, struct buffer *buffer,
                           bool has_key)
{
    if (!has_key) {
        g_free(buffer);
        return NULL;
    }
    g_hash_table_add(table, buffer);
    g_hash_table_insert(adapter->memory, &buffer->block, buffer);
    return buffer;
}

static bool register_locally(struct adapter *adapter, struct domain *domain, struct buffer *buffer,
                             uint64_t fault)
{
    if (adapter->is_offloaded && fault == SRDLAB_BUFFER_SOUND) {
        buffer->key = domain->local_key;
        return true;
    }
    bool is_cut = fault == SRDLAB_BUFFER_SHORT || fault == SRDLAB_BUFFER_LATE;

    if (fault == SRDLAB_BUFFER_FOREIGN)
        domain = verbs_domain(adapter, domain->number ^ 1);
    if (!domain ||
        srd_region_register(domain->pd, buffer->address + (fault == SRDLAB_BUFFER_LATE),
                            buffer->size - (is_cut && buffer->size > 0),
                            fault == SRDLAB_BUFFER_READ_ONLY ? 0 : SRD_LOCAL_WRITE, &buffer->key))
        return false;
    if (fault == SRDLAB_BUFFER_DEREGISTERED)
        srd_region_deregister(domain->pd, buffer->key);
    else
        buffer->pd = domain->pd;
    return true;
}

struct buffer *memory_add_buffer(struct adapter *adapter, struct domain *domain,
                                 const struct srdlab_request *request)
{
    if (g_hash_table_contains(adapter->buffers, &request->id))
        return NULL;
    struct buffer *buffer = buffer_new(adapter, request->id, request);

    return keep(adapter, adapter->buffers, buffer,
                register_locally(adapter, domain, buffer, request->buffer));
}

void memory_drop_buffer(struct adapter *adapter, struct buffer *buffer)
{
    if (buffer->pd)
        srd_region_deregister(buffer->pd, buffer->key);
    g_hash_table_remove(adapter->memory, &buffer->block);
    g_hash_table_remove(adapter->buffers, buffer);
}

const char *memory_add_region(struct adapter *adapter, const struct srdlab_request *request,
                              struct srdlab_reply *reply)
{
    unsigned access =
        (request->readable ? SRD_REMOTE_READ : 0U) | (request->writable ? SRD_REMOTE_WRITE : 0U);
    const struct domain *domain = verbs_domain(adapter, request->domain);

    if (!domain || memory_is_too_large(request) ||
        g_hash_table_contains(adapter->regions, &request->region))
        return "cannot register that region";
    struct buffer *region = buffer_new(adapter, request->region, request);
    int error =
        srd_region_register(domain->pd, region->address, region->size,
                            access | (request->stateless ? SRD_STATELESS : 0), &region->key);

    region->pd = domain->pd;
    reply->rkey = region->key;
    reply->remote_address = region->address;
    return keep(adapter, adapter->regions, region, !error) ? NULL : g_strerror(error);
}

const char *memory_use_region(struct adapter *adapter, const struct srdlab_request *request,
                              struct srdlab_reply *reply)
{
    const struct buffer *region = g_hash_table_lookup(adapter->regions, &request->region);

    if (!region || request->offset + request->length > region->size)
        return "no such region or range";
    if (request->op == SRDLAB_DEREGISTER)
        return srd_region_deregister(region->pd, region->key) ? "it is not registered" : NULL;
    if (request->digest)
        reply->value = memory_digest(region->bytes + request->offset, request->length);
    else
        reply->data = (struct srdlab_bytes){region->bytes + request->offset, request->length};
    return NULL;
}
