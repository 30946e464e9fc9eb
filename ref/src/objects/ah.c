/* Creates and destroys address handles. */
#include "support/assert.h"
#include "transport/abort.h"
#include "transport/address_handle.h"
#include "transport/scheduler.h"

#include <errno.h>

/* Numbers are assigned in a cycle, so that one is reused as late as possible. */
static uint32_t free_number(struct srd_device *device)
{
    do
        device->last_ah++;
    while (device->last_ah == SRD_NO_AH || srd_table_find(&device->ahs, NULL, device->last_ah));
    return device->last_ah;
}

static struct srd_ah *add(struct srd_pd *pd, const struct srd_address *address, bool is_stateless)
{
    struct srd_device *device = pd->device;
    struct srd_ah *ah = srd_pool_calloc(&device->pool, sizeof *ah);

    if (!ah)
        return NULL;
    ah->peer = srd_peer_get(device, address, is_stateless);
    if (!ah->peer) {
        srd_pool_free(&device->pool, ah);
        return NULL;
    }
    ah->pd = pd;
    srd_list_init(&ah->wrs);
    srd_table_add(&device->ahs, &ah->by_number, free_number(device));
    srd_table_add(&device->ahs_by_address, &ah->by_address, srd_ah_kind(pd, is_stateless));
    device->stateless_ahs += is_stateless;
    pd->member_count++;
    return ah;
}

static int create(struct srd_pd *pd, const struct srd_address *address, bool is_stateless,
                  uint32_t *ah)
{
    const struct srd_address *own = &pd->device->config.address;

    if (address->port == 0 || srd_address_is_ipv4(address) != srd_address_is_ipv4(own))
        return EINVAL;
    struct srd_ah *found = SRD_TABLE_FIND(&pd->device->ahs_by_address, address,
                                          srd_ah_kind(pd, is_stateless), struct srd_ah, by_address);

    if (!found)
        found = add(pd, address, is_stateless);
    if (!found)
        return ENOMEM;
    found->references++;
    *ah = (uint32_t)found->by_number.number;
    return 0;
}

int srd_ah_create(struct srd_pd *pd, const struct srd_address *address, uint32_t *ah)
{
    return create(pd, address, false, ah);
}

int srd_ah_create_stateless(struct srd_pd *pd, const struct srd_address *address, uint32_t *ah)
{
    return create(pd, address, true, ah);
}

int srd_ah_destroy(struct srd_pd *pd, uint32_t ah)
{
    struct srd_device *device = pd->device;
    struct srd_ah *found = srd_ah_find(pd, ah);
    struct srd_wr *wr;

    if (!found)
        return EINVAL;
    SRD_ASSERT(found->references > 0);
    if (--found->references > 0)
        return 0;
    while ((wr = SRD_LIST_FIRST(&found->wrs, struct srd_wr, ah_link)))
        srd_abort_wr(wr, SRD_FLUSHED); /* SRD-WR-8 */
    srd_table_remove(&device->ahs, &found->by_number);
    srd_table_remove(&device->ahs_by_address, &found->by_address);
    device->stateless_ahs -= srd_peer_is_stateless(found->peer);
    srd_peer_put(found->peer);
    srd_pool_free(&device->pool, found);
    pd->member_count--;
    return 0;
}

size_t srd_ah_backlog(const struct srd_pd *pd, uint32_t ah)
{
    const struct srd_ah *found = srd_ah_find(pd, ah);

    return found ? srd_scheduler_backlog(found->peer) : 0;
}
