#include "transport/recovery.h"

#include "support/assert.h"
#include "support/number.h"
#include "transport/abort.h"
#include "transport/tracing.h"

enum {
    ATTEMPTS_WITHOUT_BACKOFF = 2,
    MAX_RISE = 4,
    CHANCES = 256,
};

static void report_path(const struct srd_sent_packet *sent, enum srd_path_outcome outcome)
{
    struct srd_outbound *context = sent->context;

    if (srd_paths_report(&context->paths, sent->path, outcome))
        SRD_TRACE(context->device, srd_trace_path(context, sent->path));
}

/* Timers */

static srd_time give_up_at(const struct srd_sent_packet *sent)
{
    return sent->first_sent + sent->context->device->config.deadline;
}

static srd_time timeout(const struct srd_sent_packet *sent)
{
    const struct srd_outbound *context = sent->context;

    return srd_rtt_timeout(&context->rtt, &context->device->config, context->rack.rtt);
}

/* Whether a transmission that left after the packet's latest one has been answered. */
static bool is_overtaken(const struct srd_sent_packet *sent)
{
    const struct srd_rack *rack = &sent->context->rack;

    return sent->last_sent < rack->sent_at ||
           (sent->last_sent == rack->sent_at && sent->psn < rack->psn);
}

/* When a packet in flight counts as lost, by what is known now. The reply that overtook it may have
 * come by an unusually short route, so it gets the smoothed RTT at least (SRD-SEQ-11). */
static srd_time lost_at(const struct srd_sent_packet *sent)
{
    const struct srd_outbound *context = sent->context;
    srd_time wait = timeout(sent);

    if (!is_overtaken(sent))
        return sent->last_sent + wait;
    srd_time expected = srd_max(context->rack.rtt, context->rtt.smoothed);
    srd_time window = srd_rtt_reorder_window(&context->rtt);

    /* A path that failed last time gets little patience, or a slow one would hold up each WR. */
    if (srd_paths_failures(&context->paths, sent->path) > 0)
        window = srd_min(window, expected / 2 + context->rtt.peer_ack_delay);
    return sent->last_sent + srd_min(wait, expected + window);
}

/* The state lasts until that time or until the packet's deadline, whichever comes first. */
static void set_state(struct srd_sent_packet *sent, enum srd_sent_state state, srd_time until)
{
    sent->state = state;
    srd_timer_set(&sent->context->device->wheel, &sent->timer, srd_min(until, give_up_at(sent)));
}

/* A packet that has backed off is nearer to its deadline than younger ones, so it goes first. */
static void queue_for_retransmission(struct srd_sent_packet *sent)
{
    struct srd_list *queue = &sent->context->lost;
    struct srd_sent_packet *first = SRD_LIST_FIRST(queue, struct srd_sent_packet, link);
    bool is_urgent = first && sent->state == SRD_SENT_BACKING_OFF && sent->psn < first->psn;

    set_state(sent, SRD_SENT_LOST, SRD_NEVER);
    srd_list_append(is_urgent ? &first->link : queue, &sent->link);
    srd_outbound_wake(sent->context);
}

/* A packet that is lost every time, as one too large for the path is, backs off exponentially by
 * itself. Meanwhile it is not in flight, so it takes no room from the others. */
static void on_lost(struct srd_sent_packet *sent, bool timed_out)
{
    SRD_ASSERT(srd_sent_packet_is_in_flight(sent));
    struct srd_outbound *context = sent->context;
    srd_time ceiling = srd_backoff_ceiling(&context->device->config);

    srd_list_remove(&sent->link);
    srd_cc_release(&context->cc, sent->cwnd_bytes);
    srd_cc_on_loss(&context->cc, context->device->now, sent->cwnd_bytes);
    SRD_TRACE(context->device, srd_trace_lost(sent, timed_out));
    report_path(sent, SRD_PATH_FAILED);
    if (sent->attempts <= ATTEMPTS_WITHOUT_BACKOFF) {
        queue_for_retransmission(sent);
        return;
    }
    srd_time backoff =
        srd_backoff(timeout(sent), sent->attempts - ATTEMPTS_WITHOUT_BACKOFF, ceiling);

    set_state(sent, SRD_SENT_BACKING_OFF, sent->last_sent + backoff);
    srd_outbound_wake(context);
}

/* Packets become overdue in the order sent, so only the oldest needs its timer brought forward. */
static void detect_losses(struct srd_outbound *context)
{
    struct srd_sent_packet *oldest;

    while ((oldest = SRD_LIST_FIRST(&context->rack.in_flight, struct srd_sent_packet, link)) &&
           is_overtaken(oldest)) {
        srd_time due = lost_at(oldest);

        if (due > context->device->now) {
            if (due < oldest->timer.due)
                set_state(oldest, SRD_SENT_IN_FLIGHT, due);
            return;
        }
        on_lost(oldest, false);
    }
}

static void on_overdue(struct srd_sent_packet *sent)
{
    struct srd_outbound *context = sent->context;
    bool timed_out = context->device->now >= sent->last_sent + timeout(sent);

    if (timed_out)
        context->device->counters.retrans_timeout_events++;
    if (!is_overtaken(sent))
        srd_paths_freeze(&context->paths);
    on_lost(sent, timed_out);
    detect_losses(context);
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
    } else if (device->now < lost_at(sent)) { /* The estimates have grown meanwhile. */
        set_state(sent, SRD_SENT_IN_FLIGHT, lost_at(sent));
    } else {
        on_overdue(sent);
    }
}

void srd_recovery_on_sent(struct srd_sent_packet *sent, uint32_t path)
{
    SRD_ASSERT(sent->state == SRD_SENT_LOST);
    struct srd_outbound *context = sent->context;
    struct srd_device *device = context->device;

    if (sent->attempts++ == 0)
        srd_timer_init(&sent->timer, on_timer);
    sent->path = path;
    sent->last_sent = device->now;
    srd_list_append(&context->rack.in_flight, &sent->link);
    if (srd_cc_on_send(&context->cc, &context->rtt, device->now, sent->cwnd_bytes))
        device->counters.impaired_remote_conn_events++;
    set_state(sent, SRD_SENT_IN_FLIGHT, device->now + timeout(sent));
}

/* Replies */

/* Paths are judged against each other: if all are slow, that is for the congestion controller. The
 * chance that a path is not recycled grows with its delay. With a threshold instead, all the load
 * would leave a route at once, and the routes' queues would swing. */
static enum srd_path_outcome outcome_of(const struct srd_outbound *context, srd_time sample)
{
    struct srd_device *device = context->device;
    srd_time usual = context->rtt.smoothed;
    srd_time excess = sample - srd_min(sample, usual);

    if (excess > usual / 2 + 4 * context->rtt.variation + device->config.queue_delay)
        return SRD_PATH_FAILED;
    if (context->ecn.marked)
        return SRD_PATH_DELIVERED;
    return excess > 0 && srd_prng_below(&device->prng, CHANCES) * usual < excess * CHANCES
               ? SRD_PATH_DELIVERED
               : SRD_PATH_QUICK;
}

/* One reply that was held up for long must not stop the sender for as long again, so the controller
 * hears of a very large rise in steps. */
static void tell_controller(const struct srd_sent_packet *sent, bool is_latest, srd_time rtt)
{
    struct srd_outbound *context = sent->context;
    const struct srd_device *device = context->device;
    srd_time most = srd_max(MAX_RISE * context->rtt.smoothed, device->config.rto_max / 4);
    struct srd_rtt_sample sample = {
        .rtt = srd_min(rtt, most),
        .size = sent->size,
        .shares_path = is_latest && sent->path == context->rack.path,
        .is_marked = context->ecn.marked,
        .new_marks = context->ecn.new_marks,
        .spurious_losses =
            (is_latest ? 0 : sent->attempts - 1) + !srd_sent_packet_is_in_flight(sent),
    };

    if (is_latest ? is_overtaken(sent) : sent->first_sent < context->rack.sent_at)
        sample.lag = sample.rtt - srd_min(sample.rtt, context->rack.rtt);
    srd_cc_on_sample(&context->cc, device->now, &sample);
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

    if (!is_latest || sent->state != SRD_SENT_IN_FLIGHT || is_overtaken(sent))
        srd_rtt_on_spurious_loss(&context->rtt, sample);
    tell_controller(sent, is_latest, sample);
    srd_rtt_sample(&context->rtt, sample);
    if (!is_latest) /* The path keeps its failure, since the reply was too late (SRD-PATH-6). */
        return;
    report_path(sent, outcome_of(context, sample));
    if (!is_overtaken(sent)) {
        context->rack.sent_at = sent_at;
        context->rack.psn = sent->psn;
        context->rack.rtt = sample;
        context->rack.path = sent->path;
    }
}

/* A probe of a failed path may be answered in a range alone. That gives only an upper bound on the
 * path's RTT, but a low bound is enough to put the path back in use. */
void srd_recovery_on_range(const struct srd_sent_packet *sent)
{
    struct srd_outbound *context = sent->context;

    if (sent->attempts > 1 || srd_paths_failures(&context->paths, sent->path) == 0)
        return;
    srd_time elapsed = context->device->now - sent->last_sent;

    elapsed -= srd_min(elapsed, context->rtt.peer_ack_delay);
    if (outcome_of(context, elapsed) != SRD_PATH_FAILED)
        report_path(sent, SRD_PATH_DELIVERED);
}

void srd_recovery_on_expired(struct srd_sent_packet *sent, const struct srd_packet *reply)
{
    srd_recovery_sample_rtt(sent, reply);
    if (srd_sent_packet_is_in_flight(sent) && reply->attempt == (uint8_t)(sent->attempts - 1))
        on_lost(sent, false);
}

void srd_recovery_on_verdict(struct srd_sent_packet *sent)
{
    struct srd_outbound *context = sent->context;

    srd_outbound_on_answer(context, sent->first_sent);
    srd_cc_on_delivery(&context->cc, context->device->now, sent->cwnd_bytes);
    srd_sent_packet_resolve(sent);
}

void srd_recovery_end_reply(struct srd_outbound *context)
{
    srd_cc_on_reply(&context->cc);
    detect_losses(context);
    srd_outbound_wake(context);
}
