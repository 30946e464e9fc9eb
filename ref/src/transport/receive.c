#include "transport/receive.h"

#include "support/assert.h"
#include "support/number.h"
#include "transport/ack.h"
#include "transport/deliver.h"
#include "transport/inbound.h"

bool srd_receive_open(struct srd_device *device, const struct srd_address *from,
                      const struct srd_packet *open)
{
    /* A repeated OPEN gets the context that the first one made (SRD-CTX-10). */
    struct srd_inbound *context =
        SRD_TABLE_FIND(&device->openings, from, open->nonce, struct srd_inbound, by_nonce);

    if (!context)
        context = srd_inbound_create(device, from, open);
    if (!context)
        return false;
    if (srd_list_linked(&context->half_open_link))
        srd_list_append(&device->half_open, &context->half_open_link);
    context->last_used = device->now;
    /* SRD-CTX-9 */
    srd_reply_grant(device, from, open, context->by_token.number, context->first_psn,
                    context->extensions);
    return true;
}

/* Delivers the packet if its PSN is new, and gives the PSN's one verdict (SRD-ACK-2, SRD-RCV-3).
 * Returns false, without delivering, if there is no memory to keep the verdict. */
static bool deliver_once(struct srd_device *device, struct srd_inbound *context,
                         const struct srd_packet *packet, uint8_t *verdict)
{
    SRD_ASSERT(packet->psn - context->floor < device->config.window);
    if (packet->psn < context->accepted_end) {
        *verdict = SRD_ACCEPTED;
        return true;
    }
    union srd_psn_slot *slot = srd_psn_map_find(&context->verdicts, packet->psn);

    if (!slot) {
        slot = srd_psn_map_add(&context->verdicts, &device->pool, packet->psn);
        if (!slot)
            return false;
        slot->verdict = srd_deliver(device, &context->address, packet); /* SRD-RCV-4 */
        context->end = srd_max(context->end, packet->psn + 1);
    }
    *verdict = slot->verdict;
    srd_inbound_extend_accepted(device, context);
    return true;
}

bool srd_receive_data(struct srd_device *device, const struct srd_address *from,
                      const struct srd_packet *packet)
{
    struct srd_inbound *context = srd_inbound_find(device, from, packet->token);
    uint8_t verdict;

    if (!context) {
        srd_reply_reset(device, from, packet); /* SRD-CTX-14 */
        return false;
    }
    srd_list_remove(&context->half_open_link);
    srd_inbound_raise_floor(device, context, packet->floor);
    if (packet->psn < context->floor || packet->psn - context->floor >= device->config.window)
        return false; /* SRD-RCV-2 */
    context->last_used = device->now;
    if (packet->type == SRD_TYPE_READ) {
        srd_reply_response(device, from, packet, context->extensions);
        return true;
    }
    if (!deliver_once(device, context, packet, &verdict))
        return false;
    srd_ack_schedule(device, context, packet, verdict); /* SRD-ACK-1 */
    return true;
}
