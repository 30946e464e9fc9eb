#include "wr_packets.h"

#include "progress.h"
#include "wr_index.h"

enum {
    MAX_RETRIES_IN_A_PERIOD = 64,
};

void wr_packets_on_status(struct host_state *host, const struct sent_packet *sent, uint64_t status)
{
    struct destination *destination =
        wr_index_destination(host, &sent->context->key.address, sent->dest_qp);
    bool is_rnr = status == STATUS_RNR;

    if (status == STATUS_SUCCESS && sent->needs_receive_wr)
        destination->accepted_at = host->checker.now;
    if (is_rnr && !destination->refusing)
        destination->refusing_since = host->checker.now;
    destination->refusing = is_rnr;
}

static void check_retry(struct host_state *host, struct wr *wr)
{
    struct destination *destination = wr->destination;
    const struct srdlab_timers *timers = &host->timers;

    CHECK(&host->checker, "SRD-RNR-1", wr_may_retry(wr),
          "retried WR %" PRIu64 " after %" PRIu64 " RNRs, with a retry count of %" PRIu64,
          wr->key.number, wr->rnr_count, wr->qp->rnr_retry);
    CHECK(&host->checker, "SRD-RNR-2",
          host->checker.now >= wr->rnr_at + timers->rnr_min ||
              destination->accepted_at >= wr->rnr_at,
          "retried WR %" PRIu64 " only %s after its RNR", wr->key.number,
          TIME(host->checker.now - wr->rnr_at));
    if (destination->refusing &&
        host_must_know(host, destination->refusing_since + 4 * timers->rnr_max))
        CHECK(&host->checker, "SRD-RNR-3",
              rate_counter_add(&destination->retries, host->checker.now, timers->rnr_max) <=
                  MAX_RETRIES_IN_A_PERIOD,
              "sent %" PRIu64 " retries since %s to a QP that has refused everything since %s",
              destination->retries.count, TIME(destination->retries.start),
              TIME(destination->refusing_since));
    wr->rnr_at = NEVER;
}

static void move_to_context(struct host_state *host, struct wr *wr,
                            const struct outbound_context *context)
{
    if (wr->context)
        CHECK(&host->checker, wr_is_rdma(wr) ? "SRD-RDMA-1" : "SRD-WR-7", !wr->unresolved.head,
              "sent WR %" PRIu64 " in a second context while a PSN of it was unresolved",
              wr->key.number);
    wr->has_moved = wr->context != NULL;
    wr->context = context;
    wr->accepted_bytes = 0;
    wr->end_was_sent = false;
    g_array_set_size(wr->spans, 0);
}

static void check_segment(struct host_state *host, struct wr *wr, const struct sent_packet *sent)
{
    bool is_end = sent->needs_receive_wr || wr->length == 0;
    bool is_retry = is_end && wr->rnr_at != NEVER;

    if (wr->lease.has_begun &&
        !CHECK(&host->checker, "SRD-STL-15", sent->context == wr->context,
               "went on with WR %" PRIu64 " in another context than it began in", wr->key.number))
        return;
    if (!CHECK(&host->checker, "SRD-CTX-6", !wr->was_reset || sent->context == wr->context,
               "sent WR %" PRIu64 " again after a reset", wr->key.number))
        return;
    CHECK(&host->checker, "SRD-WR-7", !wr->end_was_accepted,
          "sent WR %" PRIu64 " again after it was accepted", wr->key.number);
    if (wr->context != sent->context)
        move_to_context(host, wr, sent->context);
    bool is_fresh = wr_claim_span(wr, sent->offset, sent->size) && !(is_end && wr->end_was_sent);

    CHECK(&host->checker, "SRD-WR-7", is_fresh || is_retry,
          "sent part of WR %" PRIu64 " under a second PSN, %s", wr->key.number,
          wire_psn_name(sent->psn, sent->context->grant.f[F_PSN]).text);
    if (is_end && wr->type == WIRE_WRITE)
        CHECK(&host->checker, wr->has_moved ? "SRD-RDMA-1" : "SRD-RDMA-5",
              wr->accepted_bytes + sent->size == wr->length,
              "sent the immediate data of WR %" PRIu64 " when only %" PRIu64
              " of the other %" PRIu64 " bytes were accepted",
              wr->key.number, wr->accepted_bytes, wr->length - sent->size);
    wr->end_was_sent |= is_end;
    if (is_retry)
        check_retry(host, wr);
}

static void check_may_be_sent(struct host_state *host, const struct wr *wr)
{
    if (wr->is_ambiguous)
        return;
    if (wr->ah->is_stateless)
        CHECK(&host->checker, "SRD-STL-10", !(wr->local_faults >> STATUS_UNSUPPORTED & 1),
              "sent WR %" PRIu64 ", which a stateless AH does not support", wr->key.number);
    if (host->capabilities & SRDLAB_CAN_DOMAINS)
        CHECK(&host->checker, "SRD-WR-15", !(wr->local_faults >> STATUS_INVALID_AH & 1),
              "sent WR %" PRIu64 ", whose AH belongs to another domain", wr->key.number);
    if (host->capabilities & SRDLAB_CAN_LKEYS)
        CHECK(&host->checker, "SRD-WR-16", !(wr->local_faults >> STATUS_INVALID_LKEY & 1),
              "sent WR %" PRIu64 ", whose local key does not allow it", wr->key.number);
    if (host->capabilities & SRDLAB_CAN_STATES)
        CHECK(&host->checker, "SRD-WR-17", !wr->is_held,
              "sent WR %" PRIu64 ", which was posted in SQD, before its QP was back in RTS",
              wr->key.number);
}

void wr_packets_on_new_psn(struct host_state *host, struct sent_packet *sent,
                           const struct host_packet *data)
{
    if (!(host->checker.visibility & VISIBLE_CALLS)) {
        checker_cannot_check(&host->checker, "SRD-WR-7");
        return;
    }
    struct wr *wr = sent->type == WIRE_SEND ? wr_index_find_message(host, data)
                                            : wr_index_find_rdma(host, sent, data);

    if (!wr)
        return;
    if (wr_is_rdma(wr))
        sent->offset = data->packet.f[F_ADDRESS] - wr->request.remote_address;
    check_may_be_sent(host, wr);
    progress_on_new_psn(host, wr->peer, wr->retry_link.data != NULL);
    if (wr->is_ambiguous)
        checker_cannot_check(&host->checker, "SRD-WR-7");
    else
        check_segment(host, wr, sent);
    /* It left before the host knew of a rejection, and SRD-RDMA-4 lets the WR wait for it. */
    if (host->slack > 0 && wr->rejections && wr->cancelled_at == NEVER && !wr->was_reset &&
        !host_must_know(host, wr->due_at))
        wr->due_at = NEVER;
    sent->wr = wr;
    wr->context = sent->context;
    wr_leave_unsent(wr);
    wr_leave_retrying(wr);
    fairness_on_new_psn(host, sent->context, wr);
    g_ptr_array_add(wr->sent_packets, sent);
    g_queue_push_tail_link(&wr->unresolved, &sent->wr_link);
    if (wr->cancelled_at != NEVER || wr->completed_at != NEVER)
        wr_give_up(host, wr);
}

void wr_packets_sent_datagram(struct host_state *host, const struct host_packet *datagram)
{
    struct wr *wr =
        host->checker.visibility & VISIBLE_CALLS ? wr_index_find_message(host, datagram) : NULL;

    if (wr)
        check_may_be_sent(host, wr);
    if (wr && !wr->is_ambiguous)
        CHECK(&host->checker, "SRD-UD-1", ++wr->transmissions == 1, "sent UD WR %" PRIu64 " twice",
              wr->key.number);
}
