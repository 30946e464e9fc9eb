#include "domain.h"

#include "number.h"

#include <errno.h>

struct region {
    struct srd_entry entry;
    const struct srd_pd *pd;
    uint64_t address;
    uint64_t length;
    unsigned access;
};

int srd_pd_create(struct srd_device *device, void *owner, struct srd_pd **pd)
{
    struct srd_pd *created = srd_heap_get(&device->heap, sizeof *created);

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
    srd_heap_put(&pd->device->heap, pd);
    return 0;
}

int srd_region_register(struct srd_pd *pd, uint64_t address, uint64_t length, unsigned access,
                        uint32_t *key)
{
    const unsigned known = SRD_LOCAL_WRITE | SRD_REMOTE_WRITE | SRD_REMOTE_READ;
    struct srd_device *device = pd->device;

    if (length > UINT64_MAX - address || (access & ~known))
        return EINVAL;
    struct region *region = srd_heap_get(&device->heap, sizeof *region);

    if (!region)
        return ENOMEM;
    *region = (struct region){.pd = pd, .address = address, .length = length, .access = access};
    /* Random, so that a late packet does not find a new region under an old key. */
    *key = (uint32_t)srd_device_draw(device, &device->regions, NULL, UINT32_MAX);
    srd_table_add(&device->regions, &region->entry, NULL, *key);
    pd->member_count++;
    return 0;
}

static struct region *find_region(const struct srd_pd *pd, uint32_t key)
{
    struct region *region = SRD_TABLE_FIND(&pd->device->regions, NULL, key, struct region, entry);

    return region && region->pd == pd ? region : NULL;
}

int srd_region_deregister(struct srd_pd *pd, uint32_t key)
{
    struct region *region = find_region(pd, key);

    if (!region)
        return EINVAL;
    srd_table_remove(&pd->device->regions, &region->entry);
    srd_heap_put(&pd->device->heap, region);
    pd->member_count--;
    return 0;
}

bool srd_pd_allows(const struct srd_pd *pd, const struct srd_sge *sge, unsigned access)
{
    if (sge->length == 0)
        return true;
    const struct region *region = find_region(pd, sge->key);

    if (!region || (region->access & access) != access)
        return false;
    return sge->address >= region->address && sge->length <= region->length &&
           sge->address - region->address <= region->length - sge->length;
}

static enum srd_status read_entry(const struct srd_pd *pd, const struct srd_sge *sge,
                                  unsigned access, uint8_t *to)
{
    const struct srd_env *env = &pd->device->env;

    if (!srd_pd_allows(pd, sge, access))
        return SRD_INVALID_LKEY;
    if (sge->length > 0 && !env->read(env->context, pd->owner, sge->address, to, sge->length))
        return SRD_INTERNAL;
    return SRD_SUCCESS;
}

static enum srd_status write_entry(const struct srd_pd *pd, const struct srd_sge *sge,
                                   unsigned access, const uint8_t *from)
{
    const struct srd_env *env = &pd->device->env;

    if (!srd_pd_allows(pd, sge, access))
        return SRD_INVALID_LKEY;
    if (sge->length > 0 && !env->write(env->context, pd->owner, sge->address, from, sge->length))
        return SRD_INTERNAL;
    return SRD_SUCCESS;
}

/* The piece of one entry that starts at `offset` in the list and has at most `size` bytes. */
static struct srd_sge piece_at(const struct srd_sge *sge, uint32_t offset, uint32_t size)
{
    for (; offset >= sge->length; sge++)
        offset -= sge->length;
    return (struct srd_sge){
        .address = sge->address + offset,
        .length = (uint32_t)srd_min(size, sge->length - offset),
        .key = sge->key,
    };
}

enum srd_status srd_pd_gather(const struct srd_pd *pd, const struct srd_sge *sges, uint32_t offset,
                              uint8_t *to, uint32_t size)
{
    enum srd_status status = SRD_SUCCESS;

    for (uint32_t done = 0; done < size && status == SRD_SUCCESS;) {
        struct srd_sge piece = piece_at(sges, offset + done, size - done);

        status = read_entry(pd, &piece, 0, to + done);
        done += piece.length;
    }
    return status;
}

enum srd_status srd_pd_scatter(const struct srd_pd *pd, const struct srd_sge *sges, uint32_t offset,
                               const uint8_t *from, uint32_t size)
{
    enum srd_status status = SRD_SUCCESS;

    for (uint32_t done = 0; done < size && status == SRD_SUCCESS;) {
        struct srd_sge piece = piece_at(sges, offset + done, size - done);

        status = write_entry(pd, &piece, SRD_LOCAL_WRITE, from + done);
        done += piece.length;
    }
    return status;
}

enum srd_status srd_pd_remote_read(const struct srd_pd *pd, const struct srd_sge *sge, uint8_t *to)
{
    return read_entry(pd, sge, SRD_REMOTE_READ, to) == SRD_SUCCESS ? SRD_SUCCESS : SRD_BAD_RKEY;
}

enum srd_status srd_pd_remote_write(const struct srd_pd *pd, const struct srd_sge *sge,
                                    const uint8_t *from)
{
    return write_entry(pd, sge, SRD_REMOTE_WRITE, from) == SRD_SUCCESS ? SRD_SUCCESS : SRD_BAD_RKEY;
}
