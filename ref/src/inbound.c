#include "inbound.h"

#include "deliver.h"
#include "number.h"
#include "reply.h"

struct srd_inbound *srd_inbound_find(const struct srd_device *device,
                                     const struct srd_address *address, uint64_t token)
{
    return SRD_TABLE_FIND(&device->inbound, address, token, struct srd_inbound, by_token);
}

static void forget_verdicts_below(struct srd_device *device, struct srd_inbound *context,
                                  uint64_t floor)
{
    uint64_t end = srd_min(floor, context->end);
    uint64_t psn = context->accepted_end;

    while ((psn = srd_psn_map_next(&context->verdicts, psn, end)) < end)
        srd_psn_map_remove(&context->verdicts, &device->heap, psn);
}

static void destroy(struct srd_device *device, struct srd_inbound *context)
{
    forget_verdicts_below(device, context, context->end);
    srd_timer_cancel(&device->wheel, &context->timer);
    srd_list_remove(&context->half_open_link);
    srd_table_remove(&device->inbound, &context->by_token);
    srd_table_remove(&device->openings, &context->by_nonce);
    srd_heap_put(&device->heap, context);
}

/* SRD-CTX-12, SRD-CTX-13. Packets only note the time, which is cheaper than moving the timer. */
static void on_timer(struct srd_device *device, struct srd_timer *timer)
{
    struct srd_inbound *context = SRD_CONTAINER(timer, struct srd_inbound, timer);
    srd_time expiry = context->last_used + device->config.idle;

    if (device->now >= expiry)
        destroy(device, context);
    else
        srd_timer_set(&device->wheel, timer, expiry);
}

/* SRD-CTX-12 */
static bool make_room(struct srd_device *device)
{
    if (device->inbound.count < device->config.max_contexts)
        return true;
    if (srd_list_empty(&device->half_open))
        return false;
    destroy(device, SRD_LIST_FIRST(&device->half_open, struct srd_inbound, half_open_link));
    return true;
}

static struct srd_inbound *create(struct srd_device *device, const struct srd_address *from,
                                  uint64_t nonce)
{
    struct srd_inbound *context =
        make_room(device) ? srd_heap_get(&device->heap, sizeof *context) : NULL;

    if (!context)
        return NULL;
    uint64_t token = srd_device_draw(device, &device->inbound, from, UINT64_MAX); /* SRD-CTX-11 */

    /* Any first PSN would do. One that varies shows up senders that assume 0. */
    context->first_psn = srd_roll(&device->dice, UINT32_MAX);
    context->floor = context->first_psn;
    context->accepted_end = context->first_psn;
    context->end = context->first_psn;
    srd_table_add(&device->inbound, &context->by_token, from, token);
    srd_table_add(&device->openings, &context->by_nonce, from, nonce);
    srd_list_init(&context->half_open_link);
    srd_list_append(&device->half_open, &context->half_open_link);
    srd_timer_init(&context->timer, on_timer);
    srd_timer_set(&device->wheel, &context->timer, device->now + device->config.idle);
    return context;
}

bool srd_inbound_on_open(struct srd_device *device, const struct srd_address *from,
                         const struct srd_packet *open)
{
    /* SRD-CTX-10 */
    struct srd_inbound *context =
        SRD_TABLE_FIND(&device->openings, from, open->nonce, struct srd_inbound, by_nonce);

    if (!context)
        context = create(device, from, open->nonce);
    if (!context)
        return false;
    if (srd_list_linked(&context->half_open_link))
        srd_list_append(&device->half_open, &context->half_open_link);
    context->last_used = device->now;
    srd_reply_grant(device, context, open); /* SRD-CTX-9 */
    return true;
}

/* Stops at a rejection, which is what keeps SRD-ACK-3. */
static void extend_accepted_run(struct srd_device *device, struct srd_inbound *context)
{
    const union srd_psn_slot *slot;

    while ((slot = srd_psn_map_find(&context->verdicts, context->accepted_end)) &&
           slot->verdict == SRD_ACCEPTED)
        srd_psn_map_remove(&context->verdicts, &device->heap, context->accepted_end++);
}

/* SRD-RCV-1 */
static void raise_floor(struct srd_device *device, struct srd_inbound *context, uint64_t floor)
{
    if (floor <= context->floor)
        return;
    forget_verdicts_below(device, context, floor);
    context->floor = floor;
    context->accepted_end = srd_max(context->accepted_end, floor);
    context->end = srd_max(context->end, floor);
    extend_accepted_run(device, context);
}

/* Gives the PSN's one verdict (SRD-ACK-2, SRD-RCV-3), or false if there is no memory to keep it. */
static bool judge_once(struct srd_device *device, struct srd_inbound *context,
                       const struct srd_packet *packet, uint8_t *verdict)
{
    if (packet->psn < context->accepted_end) {
        *verdict = SRD_ACCEPTED;
        return true;
    }
    union srd_psn_slot *slot = srd_psn_map_find(&context->verdicts, packet->psn);

    if (!slot) {
        slot = srd_psn_map_add(&context->verdicts, &device->heap, packet->psn);
        if (!slot)
            return false;
        slot->verdict = srd_deliver(device, &context->by_token.address, packet); /* SRD-RCV-4 */
        context->end = srd_max(context->end, packet->psn + 1);
    }
    *verdict = slot->verdict;
    extend_accepted_run(device, context);
    return true;
}

bool srd_inbound_on_data(struct srd_device *device, const struct srd_address *from,
                         const struct srd_packet *packet)
{
    struct srd_inbound *context = srd_inbound_find(device, from, packet->token);
    uint8_t verdict;

    if (!context) {
        srd_reply_reset(device, from, packet); /* SRD-CTX-14 */
        return false;
    }
    srd_list_remove(&context->half_open_link);
    raise_floor(device, context, packet->floor);
    if (packet->psn < context->floor || packet->psn - context->floor >= device->config.window)
        return false; /* SRD-RCV-2 */
    context->last_used = device->now;
    if (packet->type == SRD_TYPE_READ) {
        srd_reply_response(device, from, packet);
        return true;
    }
    if (!judge_once(device, context, packet, &verdict))
        return false;
    srd_reply_ack(device, context, packet, verdict); /* SRD-ACK-1 */
    return true;
}
