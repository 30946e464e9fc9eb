#include "transport/memory.h"

#include "support/number.h"

struct srd_region *srd_region_find(const struct srd_pd *pd, uint32_t key)
{
    struct srd_region *region =
        SRD_TABLE_FIND(&pd->device->regions, NULL, key, struct srd_region, entry);

    return region && region->pd == pd ? region : NULL;
}

/* Returns the region that contains the entry and allows the access, or NULL. */
static const struct srd_region *region_allowing(const struct srd_pd *pd, const struct srd_sge *sge,
                                                unsigned access)
{
    const struct srd_region *region = srd_region_find(pd, sge->key);

    if (!region || (region->access & access) != access)
        return NULL;
    /* The bounds are compared by subtraction, because a peer chooses them and a sum could wrap. */
    bool is_within = sge->address >= region->address && sge->length <= region->length &&
                     sge->address - region->address <= region->length - sge->length;

    return is_within ? region : NULL;
}

bool srd_pd_allows(const struct srd_pd *pd, const struct srd_sge *sge, unsigned access)
{
    return sge->length == 0 || region_allowing(pd, sge, access);
}

static enum srd_status read_entry(const struct srd_pd *pd, const struct srd_sge *sge,
                                  unsigned access, uint8_t *to)
{
    const struct srd_env *env = &pd->device->env;

    if (sge->length == 0)
        return SRD_SUCCESS;
    const struct srd_region *region = region_allowing(pd, sge, access);

    if (!region)
        return SRD_INVALID_LKEY;
    if (!env->read(env->context, pd->owner, sge->address + region->to_env, to, sge->length))
        return SRD_INTERNAL;
    return SRD_SUCCESS;
}

static enum srd_status write_entry(const struct srd_pd *pd, const struct srd_sge *sge,
                                   unsigned access, const uint8_t *from)
{
    const struct srd_env *env = &pd->device->env;

    if (sge->length == 0)
        return SRD_SUCCESS;
    const struct srd_region *region = region_allowing(pd, sge, access);

    if (!region)
        return SRD_INVALID_LKEY;
    if (!env->write(env->context, pd->owner, sge->address + region->to_env, from, sge->length))
        return SRD_INTERNAL;
    return SRD_SUCCESS;
}

/* Returns the part of one entry that starts at `offset` in the list and has at most `size` bytes.
 */
static struct srd_sge sge_at(const struct srd_sge *sge, uint32_t offset, uint32_t size)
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
        struct srd_sge part = sge_at(sges, offset + done, size - done);

        status = read_entry(pd, &part, 0, to + done);
        done += part.length;
    }
    return status;
}

enum srd_status srd_pd_scatter(const struct srd_pd *pd, const struct srd_sge *sges, uint32_t offset,
                               const uint8_t *from, uint32_t size)
{
    enum srd_status status = SRD_SUCCESS;

    for (uint32_t done = 0; done < size && status == SRD_SUCCESS;) {
        struct srd_sge part = sge_at(sges, offset + done, size - done);

        status = write_entry(pd, &part, SRD_LOCAL_WRITE, from + done);
        done += part.length;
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
