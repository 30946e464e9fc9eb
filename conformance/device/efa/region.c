/* Memory regions. Two may cover the same addresses, of which only the older has been unmapped. So
 * the address that the engine has for a byte is its region's key, followed by its offset there. */
#include "commands.h"
#include "process.h"
#include "warning.h"

#include <inttypes.h>
#include <unistd.h>

enum {
    OFFSET_BITS = 40,
    KIB = 1024,
    NEEDS_LOCAL_WRITE = IB_UVERBS_ACCESS_REMOTE_WRITE | IB_UVERBS_ACCESS_REMOTE_ATOMIC,
};

static int check_request(const struct efa_card *card, const struct ib_uverbs_reg_mr *request)
{
    uint32_t access = request->access_flags;
    uint32_t supported = IB_UVERBS_ACCESS_LOCAL_WRITE | IB_UVERBS_ACCESS_OPTIONAL_RANGE |
                         (efa_has(card, EFA_RDMA_READ) ? IB_UVERBS_ACCESS_REMOTE_READ : 0) |
                         (efa_has(card, EFA_RDMA_WRITE) ? IB_UVERBS_ACCESS_REMOTE_WRITE : 0);

    if ((request->start ^ request->hca_va) % (unsigned)getpagesize() != 0 ||
        (access & NEEDS_LOCAL_WRITE && !(access & IB_UVERBS_ACCESS_LOCAL_WRITE)))
        return EINVAL;
    if (access & ~supported)
        return EOPNOTSUPP;
    if (request->length == 0 || request->length > EFA_MAX_REGION_SIZE ||
        request->length > UINT64_MAX - request->start)
        return EINVAL;
    return g_hash_table_size(card->regions) < EFA_MAX_REGIONS ? 0 : ENOMEM;
}

static bool fits_memlock(const struct efa_call *call, const struct efa_region *region)
{
    const struct efa_context *context = call->context;
    bool is_enforced = context->card->driver->options.enforces_memlock;
    uint64_t pages = context->process->pinned_pages + efa_region_pages(region);

    if (pages <= call->memlock_limit / (unsigned)getpagesize())
        return true;
    efa_warn(context, WARNING_MEMLOCK,
             "its regions exceed RLIMIT_MEMLOCK (ulimit -l), which is %" PRIu64 " KiB. %s",
             call->memlock_limit / KIB,
             is_enforced ? "Registration fails, as on a real card."
                         : "A real card would refuse them, as --enforce-memlock does.");
    return !is_enforced;
}

static unsigned engine_access(uint32_t access)
{
    return (access & IB_UVERBS_ACCESS_LOCAL_WRITE ? SRD_LOCAL_WRITE : 0) |
           (access & IB_UVERBS_ACCESS_REMOTE_WRITE ? SRD_REMOTE_WRITE : 0) |
           (access & IB_UVERBS_ACCESS_REMOTE_READ ? SRD_REMOTE_READ : 0);
}

/* Tries random keys, so that a late packet does not find a new region under an old key. */
static int register_with_engine(struct efa_card *card, struct efa_region *region,
                                const struct ib_uverbs_reg_mr *request)
{
    struct srd_region_config config = {.iova = request->hca_va,
                                       .length = request->length,
                                       .access = engine_access(request->access_flags)};
    int error = EEXIST;

    while (error == EEXIST) {
        region->key = config.key = (uint32_t)prng_next(&card->driver->prng) & EFA_KEY_MASK;
        config.address = (uint64_t)config.key << OFFSET_BITS;
        if (config.key != 0 && !g_hash_table_contains(card->regions, &config.key))
            error = srd_region_create(region->pd->pd, &config);
    }
    return error;
}

int efa_region_create(struct efa_call *call)
{
    const struct ib_uverbs_reg_mr *request = CORE_REQUEST(call);
    struct efa_context *context = call->context;
    struct efa_region wanted = {efa_pd_find(context, request->pd_handle), .start = request->start,
                                .length = request->length};
    int error = wanted.pd ? check_request(context->card, request) : EINVAL;

    if (!error)
        error = fits_memlock(call, &wanted) ? register_with_engine(context->card, &wanted, request)
                                            : ENOMEM;
    if (error)
        return error;
    struct efa_region *region = g_memdup2(&wanted, sizeof wanted);

    region->pd->users++;
    region->in_context.data = region;
    g_queue_push_tail_link(&context->regions, &region->in_context);
    g_hash_table_insert(context->card->regions, &region->key, region);
    efa_process_add_region(context->process, region);
    CORE_RESPONSE(call, ib_uverbs_reg_mr_resp) =
        (struct ib_uverbs_reg_mr_resp){region->key, region->key, region->key};
    return 0;
}

static void remove_region(struct efa_context *context, struct efa_region *region)
{
    if (!context->is_lost)
        srd_region_deregister(region->pd->pd, region->key);
    efa_process_remove_region(context->process, region);
    g_hash_table_remove(context->card->regions, &region->key);
    g_queue_unlink(&context->regions, &region->in_context);
    region->pd->users--;
    g_free(region);
}

int efa_region_destroy(struct efa_call *call)
{
    const struct ib_uverbs_dereg_mr *request = CORE_REQUEST(call);
    struct efa_region *region =
        g_hash_table_lookup(call->context->card->regions, &request->mr_handle);

    if (!region || region->pd->context != call->context)
        return EINVAL;
    remove_region(call->context, region);
    return 0;
}

void efa_region_destroy_all(struct efa_context *context)
{
    while (context->regions.length > 0)
        remove_region(context, g_queue_peek_head(&context->regions));
}

bool efa_region_translate(struct memory *memory, uint64_t *address, size_t size)
{
    const struct efa_context *context = (struct efa_context *)memory;
    const uint32_t key = (uint32_t)(*address >> OFFSET_BITS);
    const struct efa_region *region = g_hash_table_lookup(context->card->regions, &key);

    *address = region->start + (*address & ((UINT64_C(1) << OFFSET_BITS) - 1));
    if (!efa_region_was_unmapped(region, *address, *address + size))
        return true;
    efa_warn(context, WARNING_UNMAPPED,
             "a WR fails, because the memory at %#" PRIx64
             " was unmapped or freed after its region "
             "was registered. A real card would use the old pages, whatever is mapped there now.",
             *address);
    return false;
}
