#include "verdict.h"

#include "flight.h"
#include "number.h"
#include "qp.h"
#include "rnr.h"

static bool is_read(const struct srd_flight *flight)
{
    return flight->wr->completion.opcode == SRD_OP_READ;
}

static bool needs_receive_wr(const struct srd_flight *flight)
{
    const struct srd_wr *wr = flight->wr;

    return wr->completion.opcode == SRD_OP_SEND || (wr->has_immediate && flight->last);
}

static enum srd_status status_of(const struct srd_flight *flight, uint8_t verdict)
{
    switch (verdict) {
    case SRD_ACCEPTED:
    case SRD_BAD_RKEY:
    case SRD_BAD_QP:
    case SRD_TOO_SHORT:
    case SRD_NO_AH_AT_PEER:
    case SRD_MISMATCH:
        return verdict;
    case SRD_RNR:
        return needs_receive_wr(flight) ? SRD_RNR : SRD_BAD_RESPONSE;
    default:
        return SRD_BAD_RESPONSE; /* SRD-EXT-5 */
    }
}

/* Moves a WR on whose last unresolved PSN has just got its verdict. */
static void settle(struct srd_wr *wr)
{
    if (wr->rejection != SRD_SUCCESS)
        srd_wr_complete(wr, wr->rejection); /* SRD-WR-3, SRD-RDMA-4 */
    else if (wr->all_cut)
        srd_wr_complete(wr, SRD_SUCCESS); /* SRD-WR-2 */
    else if (!srd_list_linked(&wr->link))
        srd_lane_resume(wr);
}

static void take_verdict(struct srd_flight *flight, enum srd_status status)
{
    struct srd_outbound *context = flight->context;
    struct srd_wr *wr = flight->wr;
    uint32_t offset = flight->offset;
    bool found_a_buffer = status == SRD_SUCCESS && needs_receive_wr(flight);

    srd_outbound_on_answer(context, flight->first_sent);
    srd_congestion_on_delivery(&context->congestion, srd_flight_weight(flight));
    srd_flight_resolve(flight);
    if (found_a_buffer)
        srd_rnr_on_accepted(wr);
    if (status == SRD_RNR) {
        wr->cut = offset;
        wr->all_cut = false;
        srd_rnr_on_rejected(wr);
        return;
    }
    if (status != SRD_SUCCESS && wr->rejection == SRD_SUCCESS) {
        wr->rejection = status;
        srd_list_remove(&wr->link); /* no more of it is sent */
    }
    if (srd_list_empty(&wr->flights))
        settle(wr);
}

static srd_time slow_rtt(const struct srd_outbound *context)
{
    return context->rtt.smoothed * 3 / 2 + context->device->config.queue_delay;
}

/* A flight remembers its first and its latest transmission; others give no sample. */
static void measure(struct srd_flight *flight, const struct srd_packet *reply)
{
    struct srd_outbound *context = flight->context;
    struct srd_device *device = context->device;
    bool is_latest = reply->attempt == flight->attempts - 1;

    if (!is_latest && (reply->attempt != 0 || flight->attempts > UINT8_MAX))
        return;
    srd_time sent = is_latest ? flight->last_sent : flight->first_sent;
    srd_time elapsed = device->now - sent;
    srd_time sample = elapsed > reply->hold_ns ? elapsed - reply->hold_ns : 1;

    if (!is_latest || flight->state != SRD_FLIGHT_FLYING)
        srd_rtt_on_spurious_loss(&context->rtt, sample);
    srd_rtt_sample(&context->rtt, sample);
    srd_congestion_on_sample(&context->congestion, device, &context->rtt, sent);
    if (!is_latest) {
        /* That path keeps its strikes, since it was too late (SRD-PATH-6). */
        context->paths->at[flight->first_path].rtt = sample;
        return;
    }
    srd_paths_on_reply(context->paths, flight->path, sample, slow_rtt(context));
    srd_flight_overtake_earlier(flight, elapsed);
}

/* A probe may be answered in a range alone. Its time is only a bound, but enough to clear its path.
 */
static void clear_path(const struct srd_flight *flight)
{
    const struct srd_outbound *context = flight->context;
    srd_time elapsed = context->device->now - flight->last_sent;

    if (context->paths->at[flight->path].strikes > 0 && flight->attempts == 1 &&
        elapsed <= slow_rtt(context) + context->rtt.peer_ack_delay)
        srd_paths_on_reply(context->paths, flight->path, context->rtt.smoothed, SRD_NEVER);
}

/* Visits only the unresolved PSNs, so a long range that was seen before costs nothing. */
static void take_range(struct srd_outbound *context, uint64_t base, struct srd_range range)
{
    uint64_t end = base + range.last + 1;
    uint64_t psn = base + range.first;

    while ((psn = srd_psn_map_next(&context->flights, srd_max(psn, context->floor), end)) < end) {
        struct srd_flight *flight = srd_flight_find(context, psn++);

        if (!is_read(flight)) { /* SRD-RDMA-8 */
            clear_path(flight);
            take_verdict(flight, status_of(flight, range.verdict));
        }
    }
}

/* SRD-SEQ-10 */
static void take_ack(struct srd_outbound *context, const struct srd_packet *ack)
{
    struct srd_flight *trigger = srd_flight_find(context, ack->psn);

    if (trigger && !is_read(trigger)) {
        measure(trigger, ack);
        take_verdict(trigger, status_of(trigger, ack->verdict));
    }
    for (size_t i = 0; i < ack->body_size / SRD_RANGE_SIZE; i++)
        take_range(context, ack->floor, srd_range_read(ack->body, i));
}

/* SRD-RDMA-9 */
static void take_response(struct srd_outbound *context, const struct srd_packet *response)
{
    struct srd_flight *flight = srd_flight_find(context, response->psn);

    if (!flight || !is_read(flight))
        return;
    struct srd_wr *wr = flight->wr;
    enum srd_status status = status_of(flight, response->verdict);

    measure(flight, response);
    if (status == SRD_SUCCESS && response->body_size != flight->size)
        status = SRD_BAD_RESPONSE;
    if (status == SRD_SUCCESS)
        status = srd_pd_scatter(wr->qp->pd, wr->sges, flight->offset, response->body, flight->size);
    take_verdict(flight, status);
}

static bool was_sent(const struct srd_outbound *context, uint64_t psn)
{
    return psn >= context->first_psn && psn < context->next_psn;
}

/* SRD-SEQ-9 */
static bool names_only_sent_psns(const struct srd_outbound *context, const struct srd_packet *reply)
{
    if (reply->type == SRD_TYPE_RESPONSE)
        return was_sent(context, reply->psn);
    size_t count = reply->body_size / SRD_RANGE_SIZE;
    uint64_t highest = reply->floor + (count > 0 ? srd_range_read(reply->body, count - 1).last : 0);

    return was_sent(context, reply->psn) && was_sent(context, reply->floor) &&
           was_sent(context, highest);
}

bool srd_verdict_on_reply(struct srd_device *device, const struct srd_address *from,
                          const struct srd_packet *reply)
{
    struct srd_outbound *context = srd_outbound_find(device, from, reply->token);

    if (!context || !names_only_sent_psns(context, reply))
        return false;
    if (reply->type == SRD_TYPE_ACK)
        take_ack(context, reply);
    else
        take_response(context, reply);
    srd_congestion_on_reply(&context->congestion, device, &context->rtt);
    srd_outbound_wake(context);
    return true;
}
