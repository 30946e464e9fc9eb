/* Creates and destroys protection domains and their memory regions. */
#include "support/assert.h"
#include "support/number.h"
#include "transport/memory.h"

#include <errno.h>

int srd_pd_create(struct srd_device *device, void *owner, struct srd_pd **pd)
{
    struct srd_pd *created = srd_pool_calloc(&device->pool, sizeof *created);

    if (!created)
        return ENOMEM;
    created->device = device;
    created->owner = owner;
    created->serial = ++device->last_serial;
    *pd = created;
    return 0;
}

int srd_pd_destroy(struct srd_pd *pd)
{
    if (pd->member_count > 0)
        return EBUSY;
    srd_pool_free(&pd->device->pool, pd);
    return 0;
}

int srd_region_create(struct srd_pd *pd, const struct srd_region_config *config)
{
    const unsigned known = SRD_LOCAL_WRITE | SRD_REMOTE_WRITE | SRD_REMOTE_READ | SRD_STATELESS;
    struct srd_device *device = pd->device;

    if (config->length > UINT64_MAX - srd_max(config->address, config->iova) ||
        (config->access & ~known) || config->key == 0)
        return EINVAL;
    if (srd_table_find(&device->regions, NULL, config->key))
        return EEXIST;
    struct srd_region *region = srd_pool_calloc(&device->pool, sizeof *region);

    if (!region)
        return ENOMEM;
    *region = (struct srd_region){
        .pd = pd,
        .address = config->iova,
        .to_env = config->address - config->iova,
        .length = config->length,
        .access = config->access,
    };
    srd_table_add(&device->regions, &region->entry, config->key);
    pd->member_count++;
    return 0;
}

int srd_region_register(struct srd_pd *pd, uint64_t address, uint64_t length, unsigned access,
                        uint32_t *key)
{
    struct srd_device *device = pd->device;
    /* Random, so that a late packet does not find a new region under an old key. */
    uint32_t chosen = (uint32_t)srd_device_random_key(device, &device->regions, NULL, UINT32_MAX);
    int error = srd_region_create(
        pd, &(struct srd_region_config){address, address, length, access, chosen});

    if (!error)
        *key = chosen;
    return error;
}

int srd_region_deregister(struct srd_pd *pd, uint32_t key)
{
    struct srd_region *region = srd_region_find(pd, key);

    if (!region)
        return EINVAL;
    srd_table_remove(&pd->device->regions, &region->entry);
    srd_pool_free(&pd->device->pool, region);
    SRD_ASSERT(pd->member_count > 0);
    pd->member_count--;
    return 0;
}
