#include "regions.h"

static void free_region(void *data)
{
    struct region *region = data;

    g_free(region->bytes);
    g_free(region);
}

void regions_init(struct device *device)
{
    device->regions = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_region);
    device->regions_by_key = g_hash_table_new(g_int64_hash, g_int64_equal);
    device->next_rkey = (uint32_t)device->choices->first_rkey;
}

void regions_clear(struct device *device)
{
    g_hash_table_destroy(device->regions_by_key);
    g_hash_table_destroy(device->regions);
}

/* Keys count up, so that the key of a deregistered region stays invalid. */
static uint32_t unused_key(struct device *device)
{
    while (region_by_key(device, device->next_rkey))
        device->next_rkey++;

    uint32_t rkey = device->next_rkey;

    device->next_rkey += (uint32_t)device->choices->rkey_step;
    return rkey;
}

struct region *region_register(struct device *device, const struct region *wanted)
{
    if (g_hash_table_size(device->regions_by_key) >= device->choices->max_objects ||
        !device_may_allocate(device))
        return NULL;

    uint8_t *bytes = g_try_malloc(MAX(wanted->size, 1));

    if (!bytes)
        return NULL;

    struct region *region = g_memdup2(wanted, sizeof *wanted);

    region->bytes = bytes;
    region->rkey = unused_key(device);
    region->address = device->choices->region_address;
    g_hash_table_insert(device->regions, &region->handle, region);
    g_hash_table_insert(device->regions_by_key, &region->rkey, region);
    return region;
}

void region_deregister(struct device *device, const struct region *region)
{
    g_hash_table_remove(device->regions_by_key, &region->rkey);
}

struct region *region_find(const struct device *device, uint64_t handle)
{
    return g_hash_table_lookup(device->regions, &handle);
}

struct region *region_by_key(const struct device *device, uint64_t rkey)
{
    return g_hash_table_lookup(device->regions_by_key, &rkey);
}

bool region_allows(const struct region *region, uint64_t domain, uint64_t address, uint64_t size,
                   enum access access)
{
    if (!region || region->domain != domain)
        return false;
    if ((region->access & access) != access)
        return false;
    /* No sum here can wrap. */
    if (address < region->address || size > region->size)
        return false;
    return address - region->address <= region->size - size;
}
