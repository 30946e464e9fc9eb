#include "sender.h"

#include "opening.h"
#include "sent.h"

/* If only time is in the way, the pump runs again then. */
static bool may_transmit(struct context *context)
{
    uint64_t backoff_time = context_backoff_time(context);
    uint64_t send_time = congestion_send_time(&context->congestion);
    uint64_t time = MAX(backoff_time, send_time);

    if (time <= context->device->clock.now)
        return true;
    alarm_set_by(&context->peer->pump, time);
    return false;
}

/* A device that is out of memory tries again later. */
static bool may_allocate(struct peer *peer)
{
    struct device *device = peer->device;

    if (device_may_allocate(device))
        return true;
    alarm_set_by(&peer->pump, device->clock.now + device->timers.rto_max);
    return false;
}

/* Whether the context's terms allow the WR at all. */
static enum status check_terms(const struct context *context, const struct work *work)
{
    if (work->type == PACKET_READ) /* SRD-EXT-6 */
        return context->offers & OFFER_READ ? STATUS_SUCCESS : STATUS_MISMATCH;
    if (work->type == PACKET_WRITE)
        return context->offers & OFFER_WRITE ? STATUS_SUCCESS : STATUS_MISMATCH;
    if (work->length > BODY_GREATEST ||
        work->length + packet_overhead(PACKET_SEND) > context->packet_limit)
        return STATUS_TOO_LONG; /* SRD-WR-9 */
    return STATUS_SUCCESS;
}

/* SRD-RDMA-1. False while the WR has PSNs in another context. */
static bool move_to_context(struct work *work, const struct context *context)
{
    if (work->context_serial == context->serial)
        return true;
    if (!g_queue_is_empty(&work->unresolved))
        return false;
    work->context_serial = context->serial;
    work->offset = 0;
    return true;
}

/* Sends a piece of the WR, or takes the WR out of its flow. A WR that is set aside comes back when
 * its PSNs are resolved. False if the context can take nothing now. */
static bool serve_work(struct context *context, struct work *work)
{
    if (!move_to_context(work, context)) {
        work_stop_waiting(work);
        return true;
    }

    enum status status = check_terms(context, work);
    struct piece piece = work_next_piece(work, context->packet_limit);

    if (status != STATUS_SUCCESS) {
        work_complete(work, status);
        return true;
    }
    if (work_piece_is_message(work, piece) && !g_queue_is_empty(&work->unresolved)) {
        work_stop_waiting(work); /* SRD-RDMA-5 */
        return true;
    }
    if (!context_has_room(context, piece.size) || !may_transmit(context) ||
        !may_allocate(context->peer))
        return false;
    sent_begin(context, work, piece);
    work->offset += piece.size;
    work->is_all_sent = piece.is_last;
    peer_use_turn(context->peer);
    if (piece.is_last)
        work_stop_waiting(work);
    return true;
}

static void retire_if_due(struct peer *peer)
{
    if (peer->current && peer->current->token != 0 && context_should_retire(peer->current))
        peer->current = NULL;
}

/* SRD-WR-14 */
static void send_new_packets(struct peer *peer)
{
    for (struct work *work = peer_next_work(peer); work; work = peer_next_work(peer)) {
        retire_if_due(peer);
        if (!peer->current && may_allocate(peer))
            opening_start(peer);
        if (!peer->current || peer->current->token == 0)
            return;
        peer->current->unused_since = NEVER;
        if (!serve_work(peer->current, work))
            return;
    }
}

static void send_lost_packets(struct context *context)
{
    while (!g_queue_is_empty(&context->lost) && may_transmit(context))
        sent_retransmit(g_queue_peek_head(&context->lost));
}

static void free_finished_contexts(struct peer *peer)
{
    for (GList *link = peer->contexts.head; link;) {
        struct context *context = link->data;

        link = link->next;
        if (context != peer->current && context_unresolved_count(context) == 0)
            context_free(context);
    }
}

static void note_unused(struct context *context)
{
    if (context->token != 0)
        context->unused_since = MIN(context->unused_since, context->device->clock.now);
    else if (context->device->choices->abandons_opening)
        context_free(context);
}

void sender_pump(void *owner)
{
    struct peer *peer = owner;

    for (GList *link = peer->contexts.head; link; link = link->next)
        send_lost_packets(link->data);
    send_new_packets(peer);
    if (peer->current && peer->works == 0)
        note_unused(peer->current);
    retire_if_due(peer);
    free_finished_contexts(peer);
}
