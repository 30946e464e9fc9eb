#include "transport/verdict.h"

#include "support/number.h"
#include "transport/lease.h"
#include "transport/recovery.h"
#include "transport/rnr.h"
#include "transport/submit.h"
#include "transport/tracing.h"

static bool is_read(const struct srd_sent_packet *sent)
{
    return sent->wr->completion.opcode == SRD_OP_READ;
}

static bool needs_receive_wr(const struct srd_sent_packet *sent)
{
    const struct srd_wr *wr = sent->wr;

    return wr->completion.opcode == SRD_OP_SEND || (wr->has_immediate && sent->is_last);
}

/* Verdicts have the numbers of the statuses that they lead to, but not every number is a verdict.
 */
static enum srd_status status_of(const struct srd_sent_packet *sent, uint8_t verdict)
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
        return needs_receive_wr(sent) ? SRD_RNR : SRD_BAD_RESPONSE;
    default:
        return SRD_BAD_RESPONSE; /* SRD-EXT-5 */
    }
}

/* The WR's last unresolved PSN has just got its verdict. */
static void complete_or_resume(struct srd_outbound *context, struct srd_wr *wr)
{
    if (wr->lease_end > 0 && (wr->rejection != SRD_SUCCESS || wr->fully_segmented))
        srd_lease_await(context, wr);
    else if (wr->rejection != SRD_SUCCESS)
        srd_wr_complete(wr, wr->rejection); /* SRD-WR-3, SRD-RDMA-4 */
    else if (wr->fully_segmented)
        srd_wr_complete(wr, SRD_SUCCESS); /* SRD-WR-2 */
    else if (!srd_list_linked(&wr->link))
        srd_resubmit_wr(wr);
}

static void apply_verdict(struct srd_sent_packet *sent, enum srd_status status)
{
    struct srd_outbound *context = sent->context;
    struct srd_wr *wr = sent->wr;
    uint32_t offset = sent->offset;
    bool used_receive_wr = status == SRD_SUCCESS && needs_receive_wr(sent);

    SRD_TRACE(sent->context->device, srd_trace_verdict(sent, status));
    srd_recovery_on_verdict(sent);
    if (used_receive_wr)
        srd_rnr_on_accepted(wr);
    if (status == SRD_RNR) {
        wr->next_offset = offset; /* The retry sends this segment under a new PSN. */
        wr->fully_segmented = false;
        srd_rnr_on_rejected(wr);
        return;
    }
    if (status != SRD_SUCCESS && wr->rejection == SRD_SUCCESS) {
        wr->rejection = status;
        srd_list_remove(&wr->link); /* No more of it is sent. */
    }
    if (srd_list_empty(&wr->sent_packets))
        complete_or_resume(context, wr);
}

/* Visits only the unresolved PSNs, so a long range that was seen before costs nothing. */
static void apply_range(struct srd_outbound *context, uint64_t base, struct srd_range range)
{
    uint64_t end = base + range.last + 1;
    uint64_t psn = base + range.first;

    while ((psn = srd_psn_map_next(&context->unresolved, srd_max(psn, context->floor), end)) <
           end) {
        struct srd_sent_packet *sent = srd_sent_packet_find(context, psn++);

        if (!is_read(sent)) { /* SRD-RDMA-8 */
            srd_recovery_on_range(sent);
            apply_verdict(sent, status_of(sent, range.verdict));
        }
    }
}

/* SRD-SEQ-10 */
static void on_ack(struct srd_outbound *context, const struct srd_packet *ack)
{
    struct srd_sent_packet *trigger = srd_sent_packet_find(context, ack->psn);

    if (trigger && !is_read(trigger)) {
        srd_recovery_sample_rtt(trigger, ack);
        apply_verdict(trigger, status_of(trigger, ack->verdict));
    }
    for (size_t i = 0; i < ack->body_size / SRD_RANGE_SIZE; i++)
        apply_range(context, ack->floor, srd_range_read(ack->body, i));
}

/* SRD-RDMA-9 */
static void on_response(struct srd_outbound *context, const struct srd_packet *response)
{
    struct srd_sent_packet *sent = srd_sent_packet_find(context, response->psn);

    if (!sent || !is_read(sent))
        return;
    struct srd_wr *wr = sent->wr;
    enum srd_status status = status_of(sent, response->verdict);

    srd_recovery_sample_rtt(sent, response);
    if (status == SRD_SUCCESS && response->body_size != sent->size)
        status = SRD_BAD_RESPONSE;
    if (status == SRD_SUCCESS)
        status = srd_pd_scatter(wr->qp->pd, wr->sges, sent->offset, response->body, sent->size);
    apply_verdict(sent, status);
}

/* SRD-STL-13 */
static void on_stateless_reply(struct srd_outbound *context, const struct srd_packet *reply)
{
    struct srd_sent_packet *sent = srd_sent_packet_find(context, reply->psn);

    if (!sent)
        return;
    if (reply->verdict == SRD_EXPIRED) {
        srd_recovery_on_expired(sent, reply);
    } else if (is_read(sent)) {
        on_response(context, reply);
    } else {
        srd_recovery_sample_rtt(sent, reply);
        apply_verdict(sent, status_of(sent, reply->verdict));
    }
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

    if (!context || context->leases || !names_only_sent_psns(context, reply))
        return false;
    srd_ecn_on_reply(&context->ecn, reply);
    if (reply->type == SRD_TYPE_ACK)
        on_ack(context, reply);
    else
        on_response(context, reply);
    srd_recovery_end_reply(context);
    SRD_TRACE(device, srd_trace_metrics(context));
    return true;
}

bool srd_verdict_on_stateless_reply(struct srd_device *device, const struct srd_address *from,
                                    const struct srd_packet *reply)
{
    struct srd_outbound *context = srd_outbound_find(device, from, reply->token);
    bool has_verdict = reply->type == SRD_TYPE_STATELESS_REPLY;

    if (!context || !context->leases || (has_verdict && !was_sent(context, reply->psn)))
        return false;
    if (has_verdict)
        on_stateless_reply(context, reply);
    srd_lease_on_clock(context, reply);
    srd_recovery_end_reply(context);
    SRD_TRACE(device, srd_trace_metrics(context));
    return true;
}
