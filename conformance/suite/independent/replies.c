#include "replies.h"

#include "rnr.h"
#include "sent.h"

#include <string.h>

/* SRD-WR-3 */
static enum status status_of(const struct sent_packet *sent, uint64_t verdict)
{
    switch (verdict) {
    case STATUS_SUCCESS:
    case STATUS_BAD_RKEY:
    case STATUS_BAD_QP:
    case STATUS_TOO_SHORT:
    case STATUS_NO_AH:
    case STATUS_MISMATCH:
        return (enum status)verdict;
    case STATUS_RNR:
        return work_piece_is_message(sent->work, sent->piece) ? STATUS_RNR : STATUS_BAD_RESPONSE;
    default:
        return STATUS_BAD_RESPONSE; /* SRD-EXT-5 */
    }
}

static void note_rejection(struct work *work, enum status status)
{
    if (work->rejection == STATUS_SUCCESS || work->qp->device->choices->keeps_last_rejection)
        work->rejection = status;
    work_stop_waiting(work);
}

/* SRD-WR-2, SRD-WR-4, SRD-RDMA-4 */
static void advance_work(struct work *work)
{
    bool is_rejected = work->rejection != STATUS_SUCCESS;
    bool fails_early =
        is_rejected && work->type == PACKET_READ && work->qp->device->choices->read_fails_early;

    if (!g_queue_is_empty(&work->unresolved) && !fails_early)
        return;
    if (is_rejected || work->is_all_sent)
        work_complete(work, work->rejection);
    else if (!work->queue)
        peer_make_ready(work, true);
}

static void learn_from_delivery(const struct sent_packet *sent)
{
    struct context *context = sent->context;

    context->has_verdict = true;
    context->answered_at = MAX(context->answered_at, sent->history.first);
    if (sent->history.count == 1)
        congestion_delivered(&context->congestion, sent->history.first);
}

static void apply_status(struct sent_packet *sent, enum status status)
{
    struct work *work = sent->work;
    struct piece piece = sent->piece;

    learn_from_delivery(sent);
    sent_resolve(sent);
    if (status == STATUS_RNR) {
        work->offset = piece.offset; /* only this packet is retried */
        work->is_all_sent = false;
        rnr_rejected(work);
        return;
    }
    if (status != STATUS_SUCCESS)
        note_rejection(work, status);
    else if (work_piece_is_message(work, piece))
        rnr_accepted(work->ah->peer, work->dest_qp);
    advance_work(work);
}

/* Only the trigger tells which transmission got through, and how long it took. */
static void learn_from_trigger(const struct sent_packet *sent, const struct packet *reply)
{
    struct context *context = sent->context;
    uint64_t sent_at = 0;

    if (!history_find(&sent->history, reply->attempt, &sent_at))
        return;

    uint64_t elapsed = context->device->clock.now - sent_at;

    context->answered_at = MAX(context->answered_at, sent_at); /* SRD-CTX-8 */
    if (elapsed > reply->hold_ns)
        congestion_sample(&context->congestion, elapsed - reply->hold_ns);
    if (reply->attempt + 1 == sent->history.count)
        paths_delivered(&context->paths, sent->path);
}

/* ecn.md. The bytes of a READ travel in the RESPONSE, so its own mark counts too. */
static void learn_from_marks(const struct sent_packet *sent, const struct arrival *arrival)
{
    struct context *context = sent->context;
    const struct packet *reply = &arrival->packet;
    uint32_t new_marks = (uint32_t)reply->ce_count - context->ce_count;
    bool is_marked =
        (reply->flags & FLAG_MARKED) || (reply->type == PACKET_RESPONSE && arrival->is_marked);

    if (!context->has_ecn || !context->device->choices->heeds_marks)
        return;
    if ((reply->flags & FLAG_COUNTED) && new_marks > 0 && new_marks <= INT32_MAX) {
        context->ce_count += new_marks;
        is_marked = true;
    }
    if (is_marked)
        congestion_reduce(&context->congestion, history_latest(&sent->history));
}

/* SRD-RDMA-9 */
static enum status take_read_bytes(const struct sent_packet *sent, const struct packet *response)
{
    if (response->body_size != sent->piece.size)
        return STATUS_BAD_RESPONSE;
    memcpy(sent->work->bytes + sent->piece.offset, response->body, response->body_size);
    return STATUS_SUCCESS;
}

static bool take_trigger(struct context *context, const struct arrival *arrival)
{
    const struct packet *reply = &arrival->packet;
    struct sent_packet *sent = g_tree_lookup(context->unresolved, &reply->psn);
    bool is_response = reply->type == PACKET_RESPONSE;

    if (!sent || is_response != (sent->work->type == PACKET_READ)) /* SRD-RDMA-8 */
        return false;

    enum status status = status_of(sent, reply->verdict);

    if (is_response && status == STATUS_SUCCESS)
        status = take_read_bytes(sent, reply);
    learn_from_trigger(sent, reply);
    learn_from_marks(sent, arrival);
    apply_status(sent, status);
    return true;
}

/* SRD-SEQ-10. A verdict can end other packets too, so each is looked up afresh. */
static bool take_range(struct context *context, const struct packet *ack, struct range range)
{
    struct sent_packet *sent = context_packet_from(context, ack->floor + range.first);
    bool is_useful = false;

    while (sent && sent->psn <= ack->floor + range.last) {
        uint64_t psn = sent->psn;

        if (sent->work->type != PACKET_READ && psn != ack->psn) {
            if (sent->history.count == 1)
                paths_delivered(&context->paths, sent->path);
            apply_status(sent, status_of(sent, range.verdict));
            is_useful = true;
        }
        sent = context_packet_from(context, psn + 1);
    }
    return is_useful;
}

static bool was_sent(const struct context *context, uint64_t psn)
{
    return psn >= context->first_psn && psn < context->next_psn;
}

/* SRD-SEQ-9. The ranges ascend from the floor, so the last one decides for all. */
static bool names_only_sent_psns(const struct context *context, const struct packet *reply)
{
    if (!was_sent(context, reply->psn))
        return false;
    if (reply->type == PACKET_ACK && !was_sent(context, reply->floor))
        return false;
    return reply->range_count == 0 ||
           was_sent(context, reply->floor + reply->ranges[reply->range_count - 1].last);
}

static bool take_verdicts(struct context *context, const struct arrival *arrival)
{
    const struct packet *reply = &arrival->packet;
    bool ranges_first = context->device->choices->ranges_first;
    bool is_useful = false;

    if (!names_only_sent_psns(context, reply))
        return false;
    context_note_reply(context);
    peer_wake(context->peer);
    if (!ranges_first)
        is_useful |= take_trigger(context, arrival);
    for (size_t i = 0; i < reply->range_count; i++)
        is_useful |= take_range(context, reply, reply->ranges[i]);
    if (ranges_first)
        is_useful |= take_trigger(context, arrival);
    return is_useful;
}

/* SRD-CTX-6, SRD-CTX-7 */
static void take_reset(struct context *context)
{
    while (context_unresolved_count(context) > 0)
        work_complete(context_packet_from(context, 0)->work, STATUS_RESET);
    peer_wake(context->peer);
    context_free(context);
}

bool replies_take(struct device *device, const struct arrival *arrival)
{
    const struct peer *peer = peer_find(device, &arrival->from);
    struct context *context = peer ? context_find(peer, arrival->packet.token) : NULL;

    if (!context) /* SRD-CTX-5 */
        return false;
    if (arrival->packet.type != PACKET_RESET)
        return take_verdicts(context, arrival);
    take_reset(context);
    return true;
}
