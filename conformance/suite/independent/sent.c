#include "sent.h"

#include "output.h"

static uint64_t give_up_time(const struct sent_packet *sent)
{
    return device_give_up_time(sent->context->device, sent->history.first);
}

static uint64_t loss_time(const struct sent_packet *sent)
{
    return history_latest(&sent->history) +
           congestion_timeout(&sent->context->congestion, sent->history.count, sent->jitter);
}

static void check_again_at(struct sent_packet *sent, uint64_t time)
{
    alarm_set(&sent->alarm, MIN(time, give_up_time(sent)));
}

/* Gives the packet's length. */
static size_t transmit(struct sent_packet *sent)
{
    struct context *context = sent->context;
    struct packet packet = work_packet(sent->work, sent->piece);
    struct departure departure = {
        .to = &context->peer->address, .port_index = sent->path, .is_ect = context->has_ecn};

    packet.token = context->token;
    packet.psn = sent->psn;
    packet.lag = sent->psn - context_floor(context); /* SRD-SEQ-3, SRD-SEQ-4 */
    packet.path = sent->path;
    packet.attempt = history_add(&sent->history, context->device->clock.now);
    context->peer->used_until = context->device->clock.now + 1;
    context_note_transmission(context);
    congestion_sent(&context->congestion);
    check_again_at(sent, loss_time(sent));
    return output_packet(context->device, &packet, departure);
}

void sent_retransmit(struct sent_packet *sent)
{
    struct context *context = sent->context;
    struct counters *counters = &context->device->counters;

    g_queue_unlink(&context->lost, &sent->lost_link);
    sent->is_lost = false;
    sent->path = paths_for_retransmission(&context->paths, sent->path);
    sent->jitter = device_random(context->device);
    counters->retrans_pkts++;
    counters->retrans_bytes += transmit(sent);
}

static void take_for_lost(struct sent_packet *sent)
{
    struct context *context = sent->context;

    context->device->counters.retrans_timeout_events++;
    context->congestion.in_flight--;
    /* Later losses of the same packet have its own back-off. */
    if (sent->history.count == 1)
        congestion_reduce(&context->congestion, sent->history.first);
    paths_lost(&context->paths, sent->path);
    sent->is_lost = true;
    g_queue_push_tail_link(&context->lost, &sent->lost_link);
    check_again_at(sent, history_latest(&sent->history) + device_longest_retry(context->device));
    peer_wake(context->peer);
}

/* SRD-WR-10: the congestion window must not use up a lost packet's deadline. At a bottleneck the
 * window still holds for half of it, as the packet would only be lost again (SRD-CC-3). */
static void retransmit_overdue(struct sent_packet *sent)
{
    const struct device *device = sent->context->device;
    bool can_wait = congestion_sees_queue(&sent->context->congestion) &&
                    device->clock.now - sent->history.first < device->timers.deadline / 2;

    if (!can_wait && context_backoff_time(sent->context) <= device->clock.now)
        sent_retransmit(sent);
    else
        check_again_at(sent, device->clock.now + device_longest_retry(device));
}

static void check_packet(void *owner)
{
    struct sent_packet *sent = owner;
    struct device *device = sent->context->device;

    if (device->clock.now >= give_up_time(sent)) { /* SRD-SEQ-8, SRD-WR-5 */
        device->counters.unresponsive_remote_events++;
        work_complete(sent->work, peer_silence_status(sent->work));
    } else if (sent->is_lost) {
        retransmit_overdue(sent);
    } else if (device->clock.now >= loss_time(sent)) {
        take_for_lost(sent);
    } else {
        check_again_at(sent, loss_time(sent)); /* the round trip has grown */
    }
}

void sent_begin(struct context *context, struct work *work, struct piece piece)
{
    struct sent_packet *sent = g_new0(struct sent_packet, 1);
    size_t body_size = work->type == PACKET_READ ? 0 : piece.size;

    sent->context = context;
    sent->work = work;
    sent->piece = piece;
    sent->psn = context->next_psn++;
    sent->path = paths_for_new(&context->paths, packet_overhead(work->type) + body_size);
    sent->work_link.data = sent;
    sent->lost_link.data = sent;
    alarm_init(&sent->alarm, &context->device->clock, check_packet, sent);
    g_queue_push_tail_link(&work->unresolved, &sent->work_link);
    g_tree_insert(context->unresolved, &sent->psn, sent);
    context->unresolved_bytes += piece.size;
    transmit(sent);
}

void sent_resolve(struct sent_packet *sent)
{
    struct context *context = sent->context;

    if (sent->is_lost)
        g_queue_unlink(&context->lost, &sent->lost_link);
    else
        context->congestion.in_flight--;
    alarm_cancel(&sent->alarm);
    g_queue_unlink(&sent->work->unresolved, &sent->work_link);
    g_tree_remove(context->unresolved, &sent->psn);
    context->unresolved_bytes -= sent->piece.size;
    if (context_unresolved_count(context) == 0)
        context_note_empty(context);
    peer_wake(context->peer);
    g_free(sent);
}
