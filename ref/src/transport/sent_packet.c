#include "transport/sent_packet.h"

#include "support/assert.h"
#include "support/number.h"

enum {
    HEADER_BYTES = 60, /* The longest data header of an ordinary context, with the CRC. */
    STATELESS_HEADER_BYTES = 76,
    MIN_SIZE_DIVISOR = 16, /* A packet counts for at least this fraction of the largest. */
};

/* A READ counts for the bytes that it asks for, since its RESPONSE is what loads the network. There
 * is a minimum because some switches' queues count packets and not bytes. */
static uint32_t cwnd_bytes_of(const struct srd_sent_packet *sent)
{
    uint32_t header = sent->context->leases ? STATELESS_HEADER_BYTES : HEADER_BYTES;

    return (uint32_t)srd_max(sent->size + header, sent->context->max_packet / MIN_SIZE_DIVISOR);
}

struct srd_sent_packet *srd_sent_packet_create(struct srd_outbound *context, struct srd_wr *wr,
                                               uint32_t size)
{
    SRD_ASSERT(context->state == SRD_ACTIVE &&
               context->next_psn - context->floor < context->window);
    SRD_ASSERT(!wr->fully_segmented && size <= wr->completion.length - wr->next_offset);
    struct srd_pool *pool = &context->device->pool;
    struct srd_sent_packet *sent = srd_pool_calloc(pool, sizeof *sent);
    union srd_psn_slot *slot =
        sent ? srd_psn_map_add(&context->unresolved, pool, context->next_psn) : NULL;

    if (!slot) {
        srd_pool_free(pool, sent);
        return NULL;
    }
    slot->pointer = sent;
    sent->context = context;
    sent->wr = wr;
    sent->psn = context->next_psn++; /* SRD-SEQ-1 */
    sent->offset = wr->next_offset;
    sent->size = size;
    sent->cwnd_bytes = cwnd_bytes_of(sent);
    sent->is_last = wr->next_offset + size == wr->completion.length;
    sent->first_sent = context->device->now;
    context->unresolved_bytes += sent->cwnd_bytes;
    context->unresolved_count++;
    srd_list_init(&sent->link);
    srd_list_init(&sent->wr_link);
    srd_list_append(&wr->sent_packets, &sent->wr_link);
    wr->next_offset += size;
    wr->fully_segmented = sent->is_last;
    return sent;
}

struct srd_sent_packet *srd_sent_packet_find(const struct srd_outbound *context, uint64_t psn)
{
    SRD_ASSERT(psn < context->next_psn);
    if (psn < context->floor)
        return NULL;
    const union srd_psn_slot *slot = srd_psn_map_find(&context->unresolved, psn);

    return slot ? slot->pointer : NULL;
}

void srd_sent_packet_resolve(struct srd_sent_packet *sent)
{
    SRD_ASSERT(sent->attempts > 0);
    SRD_ASSERT(srd_sent_packet_find(sent->context, sent->psn) == sent);
    struct srd_outbound *context = sent->context;
    struct srd_device *device = context->device;

    if (srd_sent_packet_is_in_flight(sent))
        srd_cc_release(&context->cc, sent->cwnd_bytes);
    context->unresolved_bytes -= sent->cwnd_bytes;
    context->unresolved_count--;
    srd_list_remove(&sent->link);
    srd_list_remove(&sent->wr_link);
    srd_timer_cancel(&device->wheel, &sent->timer);
    srd_psn_map_remove(&context->unresolved, &device->pool, sent->psn);
    srd_pool_free(&device->pool, sent);

    /* SRD-SEQ-3, SRD-SEQ-4 */
    context->floor = srd_psn_map_next(&context->unresolved, context->floor, context->next_psn);
    srd_outbound_wake(context);
    if (srd_psn_map_empty(&context->unresolved))
        srd_outbound_on_drained(context);
}
