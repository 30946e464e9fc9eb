#include "transport/recovery.h"

#include "support/assert.h"
#include "support/number.h"
#include "transport/abort.h"

enum {
    ATTEMPTS_WITHOUT_BACKOFF = 2,
};

/* Timers */

static srd_time give_up_at(const struct srd_sent_packet *sent)
{
    return sent->first_sent + sent->context->device->config.deadline;
}

static srd_time timeout(const struct srd_sent_packet *sent)
{
    const struct srd_outbound *context = sent->context;

    return srd_rtt_timeout(&context->rtt, &context->device->config,
                           context->paths->at[sent->path].rtt);
}

/* The state lasts until that time or until the packet's deadline, whichever comes first. */
static void set_state(struct srd_sent_packet *sent, enum srd_sent_state state, srd_time until)
{
    sent->state = state;
    srd_timer_set(&sent->context->device->wheel, &sent->timer, srd_min(until, give_up_at(sent)));
}

static void queue_for_retransmission(struct srd_sent_packet *sent)
{
    set_state(sent, SRD_SENT_LOST, SRD_NEVER);
    srd_list_append(&sent->context->lost, &sent->link);
    srd_outbound_wake(sent->context);
}

/* A packet that is lost every time, as one too large for the path is, backs off exponentially by
 * itself. Meanwhile it is not in flight, so it takes no room from the others. */
static void on_lost(struct srd_sent_packet *sent)
{
    SRD_ASSERT(srd_sent_packet_is_in_flight(sent));
    struct srd_outbound *context = sent->context;
    srd_time rto_max = context->device->config.rto_max;

    srd_list_remove(&sent->link);
    srd_paths_on_loss(context->paths, sent->path);
    srd_cc_release(&context->cc, sent->cwnd_bytes);
    srd_cc_on_loss(&context->cc, sent->last_sent);
    if (sent->attempts <= ATTEMPTS_WITHOUT_BACKOFF) {
        queue_for_retransmission(sent);
        return;
    }
    srd_time backoff =
        srd_backoff(timeout(sent), sent->attempts - ATTEMPTS_WITHOUT_BACKOFF, rto_max);

    set_state(sent, SRD_SENT_BACKING_OFF, sent->last_sent + backoff);
    srd_outbound_wake(context);
}

static void on_timer(void *owner, struct srd_timer *timer)
{
    struct srd_device *device = owner;
    struct srd_sent_packet *sent = SRD_CONTAINER(timer, struct srd_sent_packet, timer);

    if (device->now >= give_up_at(sent)) { /* SRD-SEQ-8 */
        device->counters.unresponsive_remote_events++;
        srd_abort_wr(sent->wr, srd_peer_timeout_status(sent->context->peer));
    } else if (sent->state == SRD_SENT_BACKING_OFF) {
        queue_for_retransmission(sent);
    } else if (sent->state == SRD_SENT_OVERTAKEN) {
        on_lost(sent);
    } else if (device->now < sent->last_sent + timeout(sent)) {
        /* The RTO has grown since the packet was sent. */
        set_state(sent, SRD_SENT_IN_FLIGHT, sent->last_sent + timeout(sent));
    } else {
        device->counters.retrans_timeout_events++;
        on_lost(sent);
    }
}

void srd_recovery_on_sent(struct srd_sent_packet *sent, uint32_t path)
{
    SRD_ASSERT(sent->state == SRD_SENT_LOST);
    struct srd_outbound *context = sent->context;
    struct srd_device *device = context->device;

    if (sent->attempts++ == 0) {
        sent->first_path = path;
        srd_timer_init(&sent->timer, on_timer);
    }
    sent->path = path;
    sent->last_sent = device->now;
    context->last_sent = device->now;
    srd_list_append(&context->sent_on_path[path], &sent->link);
    if (srd_cc_on_send(&context->cc, &device->config, &context->rtt, device->now, sent->cwnd_bytes))
        device->counters.impaired_remote_conn_events++;
    set_state(sent, SRD_SENT_IN_FLIGHT, device->now + timeout(sent));
}

/* Replies */

/* The packet's latest transmission was answered after `elapsed`. Those sent before it on the same
 * path get that long too, plus the reordering window. */
static void mark_overtaken(struct srd_sent_packet *sent, srd_time elapsed)
{
    struct srd_outbound *context = sent->context;
    struct srd_list *order = &context->sent_on_path[sent->path];
    srd_time allowed = elapsed + srd_rtt_reorder_window(&context->rtt);

    while (sent->state == SRD_SENT_IN_FLIGHT && order->next != &sent->link) {
        struct srd_sent_packet *earlier = SRD_CONTAINER(order->next, struct srd_sent_packet, link);

        SRD_ASSERT(order->next != order && earlier->state == SRD_SENT_IN_FLIGHT);
        srd_list_remove(&earlier->link);
        set_state(earlier, SRD_SENT_OVERTAKEN,
                  earlier->last_sent + srd_min(allowed, timeout(earlier)));
    }
}

/* A path whose RTT is above this is worth leaving. */
static srd_time slow_rtt(const struct srd_outbound *context)
{
    return context->rtt.smoothed * 3 / 2 + context->device->config.queue_delay;
}

/* A reply echoes the attempt that it answers, so a retransmitted packet can be timed without the
 * ambiguity that Karn's algorithm avoids. Only the times of the first and the latest transmission
 * are kept, so the others give no sample. The time that the receiver held the reply is taken off.
 */
void srd_recovery_sample_rtt(struct srd_sent_packet *sent, const struct srd_packet *reply)
{
    struct srd_outbound *context = sent->context;
    struct srd_device *device = context->device;
    bool is_latest = reply->attempt == sent->attempts - 1;

    if (!is_latest && (reply->attempt != 0 || sent->attempts > UINT8_MAX))
        return;
    srd_time sent_at = is_latest ? sent->last_sent : sent->first_sent;
    srd_time elapsed = device->now - sent_at;
    srd_time sample = elapsed > reply->hold_ns ? elapsed - reply->hold_ns : 1;

    if (!is_latest || sent->state != SRD_SENT_IN_FLIGHT)
        srd_rtt_on_spurious_loss(&context->rtt, sample);
    srd_rtt_sample(&context->rtt, sample);
    srd_cc_on_sample(&context->cc, &device->config, &context->rtt, sent_at);
    if (!is_latest) {
        srd_paths_on_late_reply(context->paths, sent->first_path, sample);
        return;
    }
    srd_paths_on_reply(context->paths, sent->path, sample, slow_rtt(context));
    mark_overtaken(sent, elapsed);
}

/* A probe of a suspended path may be answered in a range alone. That gives only an upper bound on
 * the path's RTT, but a low bound is enough to put the path back in use. */
void srd_recovery_on_range(const struct srd_sent_packet *sent)
{
    const struct srd_outbound *context = sent->context;
    srd_time elapsed = context->device->now - sent->last_sent;

    if (context->paths->at[sent->path].failures > 0 && sent->attempts == 1 &&
        elapsed <= slow_rtt(context) + context->rtt.peer_ack_delay)
        srd_paths_on_reply(context->paths, sent->path, context->rtt.smoothed, SRD_NEVER);
}

void srd_recovery_on_verdict(struct srd_sent_packet *sent)
{
    struct srd_outbound *context = sent->context;

    srd_outbound_on_answer(context, sent->first_sent);
    srd_cc_on_delivery(&context->cc, sent->cwnd_bytes);
    srd_sent_packet_resolve(sent);
}

void srd_recovery_end_reply(struct srd_outbound *context)
{
    const struct srd_device *device = context->device;

    srd_cc_on_reply(&context->cc, &device->config, &context->rtt, device->now);
    srd_outbound_wake(context);
}
