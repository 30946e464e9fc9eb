#include "transport/outbound.h"

#include "support/assert.h"
#include "support/number.h"

bool srd_outbound_create_paths(struct srd_outbound *context)
{
    SRD_ASSERT(!context->paths && !context->sent_on_path);
    struct srd_device *device = context->device;
    uint32_t count = device->config.paths;

    context->sent_on_path = srd_pool_alloc(&device->pool, count * sizeof(struct srd_list));
    if (context->sent_on_path)
        context->paths = srd_paths_create(&device->pool, &device->config, &device->prng);
    if (!context->paths) {
        srd_outbound_free_paths(context);
        return false;
    }
    for (uint32_t path = 0; path < count; path++)
        srd_list_init(&context->sent_on_path[path]);
    return true;
}

void srd_outbound_free_paths(struct srd_outbound *context)
{
    SRD_ASSERT(srd_psn_map_empty(&context->unresolved));
    srd_pool_free(&context->device->pool, context->paths);
    srd_pool_free(&context->device->pool, context->sent_on_path);
    context->paths = NULL;
    context->sent_on_path = NULL;
}

/* The receiver heard from the context no earlier than `sent_at`, so it keeps the context for `idle`
 * from then. Retiring at half of that leaves time for the last packets (SRD-CTX-8). */
void srd_outbound_on_answer(struct srd_outbound *context, srd_time sent_at)
{
    context->has_verdict = true;
    context->retire_at = srd_max(context->retire_at, sent_at + context->idle / 2);
}

void srd_outbound_on_drained(struct srd_outbound *context)
{
    SRD_ASSERT(context->floor == context->next_psn);
    SRD_ASSERT(context->cc.bytes_in_flight == 0);
    /* A retired context is freed by its timer and not here, because the caller still uses it. */
    if (context->state == SRD_RETIRED)
        srd_timer_set(&context->device->wheel, &context->timer, 0);
}
