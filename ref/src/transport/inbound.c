#include "transport/inbound.h"

#include "support/assert.h"
#include "support/number.h"

static void forget_verdicts_below(struct srd_device *device, struct srd_inbound *context,
                                  uint64_t floor)
{
    uint64_t end = srd_min(floor, context->end);
    uint64_t psn = context->accepted_end;

    while ((psn = srd_psn_map_next(&context->verdicts, psn, end)) < end)
        srd_psn_map_remove(&context->verdicts, &device->pool, psn);
}

static void destroy(struct srd_device *device, struct srd_inbound *context)
{
    forget_verdicts_below(device, context, context->end);
    SRD_ASSERT(srd_psn_map_empty(&context->verdicts));
    srd_timer_cancel(&device->wheel, &context->timer);
    srd_list_remove(&context->half_open_link);
    srd_table_remove(&device->inbound, &context->by_token);
    srd_table_remove(&device->openings, &context->by_nonce);
    srd_pool_free(&device->pool, context);
}

/* SRD-CTX-12, SRD-CTX-13. Packets only note the time, which is cheaper than moving the timer. */
static void on_timer(void *owner, struct srd_timer *timer)
{
    struct srd_device *device = owner;
    struct srd_inbound *context = SRD_CONTAINER(timer, struct srd_inbound, timer);
    srd_time expiry = context->last_used + device->config.idle;

    if (device->now >= expiry)
        destroy(device, context);
    else
        srd_timer_set(&device->wheel, timer, expiry);
}

/* A full table evicts the half-open context that was opened least recently, as a TCP SYN cache does
 * (RFC 4987). A flood of OPENs therefore never displaces a context that is in use (SRD-CTX-12). */
static bool make_room(struct srd_device *device)
{
    if (device->inbound.count < device->config.max_contexts)
        return true;
    if (srd_list_empty(&device->half_open))
        return false;
    destroy(device, SRD_LIST_FIRST(&device->half_open, struct srd_inbound, half_open_link));
    return true;
}

struct srd_inbound *srd_inbound_create(struct srd_device *device, const struct srd_address *from,
                                       const struct srd_packet *open)
{
    struct srd_inbound *context =
        make_room(device) ? srd_pool_calloc(&device->pool, sizeof *context) : NULL;

    if (!context)
        return NULL;
    uint64_t token =
        srd_device_random_key(device, &device->inbound, from, UINT64_MAX); /* SRD-CTX-11 */

    context->address = *from;
    /* Any first PSN would do. One that varies exposes senders that assume 0. */
    context->first_psn = srd_prng_below(&device->prng, UINT32_MAX);
    context->extensions =
        (uint16_t)(open->extensions & srd_ordinary_extensions(device)); /* SRD-EXT-8 */
    context->floor = context->first_psn;
    context->accepted_end = context->first_psn;
    context->end = context->first_psn;
    srd_table_add(&device->inbound, &context->by_token, token);
    srd_table_add(&device->openings, &context->by_nonce, open->nonce);
    srd_list_init(&context->half_open_link);
    srd_list_append(&device->half_open, &context->half_open_link);
    srd_timer_init(&context->timer, on_timer);
    srd_timer_set(&device->wheel, &context->timer, device->now + device->config.idle);
    return context;
}

/* It stops at a rejection, which must never be shown as accepted (SRD-ACK-3). */
void srd_inbound_extend_accepted(struct srd_device *device, struct srd_inbound *context)
{
    const union srd_psn_slot *slot;

    while ((slot = srd_psn_map_find(&context->verdicts, context->accepted_end)) &&
           slot->verdict == SRD_ACCEPTED)
        srd_psn_map_remove(&context->verdicts, &device->pool, context->accepted_end++);
}

void srd_inbound_raise_floor(struct srd_device *device, struct srd_inbound *context, uint64_t floor)
{
    if (floor <= context->floor)
        return;
    forget_verdicts_below(device, context, floor);
    context->floor = floor;
    context->accepted_end = srd_max(context->accepted_end, floor);
    context->end = srd_max(context->end, floor);
    srd_inbound_extend_accepted(device, context);
}
