#include "transport/invariants.h"

#include "support/assert.h"
#include "transport/inbound.h"
#include "transport/sent_packet.h"

#ifdef SRD_ASSERTIONS

static void check_sent_packet(const struct srd_sent_packet *sent)
{
    const struct srd_wr *wr = sent->wr;
    bool belongs_in_a_list = sent->state == SRD_SENT_IN_FLIGHT || sent->state == SRD_SENT_LOST;

    SRD_ASSERT(sent->attempts > 0 && sent->first_sent <= sent->last_sent);
    SRD_ASSERT(srd_list_linked(&sent->link) == belongs_in_a_list);
    /* With a timer always running, no packet stays unresolved for ever. */
    SRD_ASSERT(srd_timer_is_set(&sent->timer));
    /* Its WR is still pending, and all the WR's packets are in one context. */
    SRD_ASSERT(srd_list_linked(&wr->qp_link) && srd_list_linked(&sent->wr_link));
    SRD_ASSERT(wr->context_serial == sent->context->serial);
    SRD_ASSERT(sent->offset + sent->size <= wr->next_offset);
}

/* The controller's bytes in flight and the retransmission queue agree with the packets' states. */
static void check_unresolved(const struct srd_outbound *context)
{
    uint64_t end = context->next_psn;
    uint64_t bytes_in_flight = 0;
    size_t in_flight = 0;
    size_t lost = 0;

    for (uint64_t psn = context->floor;
         (psn = srd_psn_map_next(&context->unresolved, psn, end)) < end; psn++) {
        const struct srd_sent_packet *sent = srd_sent_packet_find(context, psn);

        SRD_ASSERT(sent->context == context && sent->psn == psn);
        check_sent_packet(sent);
        bytes_in_flight += srd_sent_packet_is_in_flight(sent) ? sent->cwnd_bytes : 0;
        in_flight += srd_sent_packet_is_in_flight(sent);
        lost += sent->state == SRD_SENT_LOST;
    }
    SRD_ASSERT(bytes_in_flight == context->cc.bytes_in_flight);
    SRD_ASSERT(bytes_in_flight <= context->unresolved_bytes);
    SRD_ASSERT(in_flight == srd_list_length(&context->rack.in_flight));
    SRD_ASSERT(lost == srd_list_length(&context->lost));
}

static void check_outbound(const void *device, struct srd_entry *entry)
{
    const struct srd_outbound *context = SRD_CONTAINER(entry, struct srd_outbound, entry);
    bool is_drained = context->floor == context->next_psn;

    SRD_ASSERT(context->device == device && context->state != SRD_OPENING);
    SRD_ASSERT((context->peer->current == context) == (context->state == SRD_ACTIVE));
    SRD_ASSERT(context->first_psn <= context->floor && context->floor <= context->next_psn);
    SRD_ASSERT(context->next_psn - context->floor <= context->window); /* SRD-SEQ-5 */
    SRD_ASSERT(srd_psn_map_empty(&context->unresolved) == is_drained);
    SRD_ASSERT(is_drained || srd_sent_packet_find(context, context->floor)); /* SRD-SEQ-4 */
    /* Every context ends: by its own timer, or when its last packet is resolved. */
    SRD_ASSERT(srd_timer_is_set(&context->timer) ||
               (context->state == SRD_RETIRED && !is_drained) ||
               (context->leases && srd_timer_is_set(&context->leases->timer)));
    check_unresolved(context);
}

static void check_inbound(const void *owner, struct srd_entry *entry)
{
    const struct srd_device *device = owner;
    const struct srd_inbound *context = SRD_CONTAINER(entry, struct srd_inbound, by_token);
    const union srd_psn_slot *next = srd_psn_map_find(&context->verdicts, context->accepted_end);

    SRD_ASSERT(context->floor <= context->accepted_end && context->accepted_end <= context->end);
    SRD_ASSERT(context->end - context->floor <= device->config.window); /* SRD-RCV-2 */
    SRD_ASSERT(srd_psn_map_empty(&context->verdicts) == (context->accepted_end == context->end));
    SRD_ASSERT(!next || next->verdict != SRD_ACCEPTED);
    SRD_ASSERT(srd_timer_is_set(&context->timer));
}

/* No WR waits for a peer without a context that will send it or fail it. */
static void check_flow(const void *device, struct srd_entry *entry)
{
    const struct srd_flow *flow = SRD_CONTAINER(entry, struct srd_flow, entry);
    size_t queued = srd_list_length(&flow->wrs) + srd_list_length(&flow->resumed);

    SRD_ASSERT(flow->peer->device == device);
    SRD_ASSERT(flow->references > 0 && flow->references >= queued);
    SRD_ASSERT(queued == 0 || (srd_list_linked(&flow->link) && flow->peer->current));
}

/* A QP's counts cover its pending WRs. The rest of each count is WRs that wait in a CQ. */
static void check_qp(const void *device, struct srd_entry *entry)
{
    const struct srd_qp *qp = SRD_CONTAINER(entry, struct srd_qp, entry);
    size_t pending = srd_list_length(&qp->pending);
    size_t receives = srd_list_length(&qp->receives);

    SRD_ASSERT(qp->device == device && !qp->destroyed);
    SRD_ASSERT(qp->send_count <= qp->config.send_depth && qp->recv_count <= qp->config.recv_depth);
    SRD_ASSERT(receives <= pending && receives <= qp->recv_count);
    SRD_ASSERT(pending - receives <= qp->send_count);
    SRD_ASSERT(srd_list_empty(&qp->held) || qp->state == SRD_QP_SQD);
    SRD_ASSERT(pending == 0 || (qp->state != SRD_QP_RESET && qp->state != SRD_QP_ERROR));
}

static void check_tables(const struct srd_device *device)
{
    srd_table_check(&device->qps, check_qp, device);
    srd_table_check(&device->flows, check_flow, device);
    srd_table_check(&device->outbound, check_outbound, device);
    srd_table_check(&device->inbound, check_inbound, device);
    srd_table_check(&device->openings, NULL, NULL);
    srd_table_check(&device->regions, NULL, NULL);
    srd_table_check(&device->ahs, NULL, NULL);
    srd_table_check(&device->ahs_by_address, NULL, NULL);
    srd_table_check(&device->peers, NULL, NULL);
    srd_table_check(&device->rnr_queues, NULL, NULL);
    SRD_ASSERT(device->ahs.count == device->ahs_by_address.count);
    SRD_ASSERT(device->inbound.count == device->openings.count);
    SRD_ASSERT(device->inbound.count <= device->config.max_contexts);
    SRD_ASSERT(srd_list_length(&device->half_open) <= device->inbound.count);
}

void srd_invariants_check(struct srd_device *device)
{
    size_t replies = srd_list_length(&device->handshakes) + srd_list_length(&device->full_acks) +
                     srd_list_length(&device->acks) + srd_list_length(&device->responses) +
                     srd_list_length(&device->responder.replies);

    SRD_ASSERT(replies == device->reply_count);
    SRD_ASSERT(device->wheel.time <= device->now);
    srd_wheel_check(&device->wheel);
    check_tables(device);
    device->calls_until_check = srd_pool_check(&device->pool);
}

void srd_invariants_sample(struct srd_device *device)
{
    if (device->calls_until_check > 0)
        device->calls_until_check--;
    else
        srd_invariants_check(device);
}

#endif
