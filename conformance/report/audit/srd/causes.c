#include "causes.h"

enum {
    /* The capture point is far from the sender if the way there is so many times the way on. */
    FAR_FACTOR = 4,
};

#define LEAST_PERCENT 0.2 /* of the transmissions, likewise */

uint64_t analysis_time_for(const struct analysis *analysis, uint64_t packets)
{
    const uint64_t *counts = analysis->context->metrics.counts;

    return (uint64_t)((double)analysis->transfer.duration * (double)packets /
                      (double)(counts[COUNT_PSNS] + counts[COUNT_RETRANSMISSIONS]));
}

static double percent_of_sent(const struct context *context, uint64_t count)
{
    const uint64_t *counts = context->metrics.counts;

    return 100 * (double)count / (double)(counts[COUNT_PSNS] + counts[COUNT_RETRANSMISSIONS]);
}

/* Whether so many of the context's transmissions are more than an accident. */
static bool is_a_pattern(const struct analysis *analysis, uint64_t count)
{
    return count >= LEAST_EVENTS && percent_of_sent(analysis->context, count) >= LEAST_PERCENT;
}

void analysis_report_loss(struct analysis *analysis, struct cause cause)
{
    uint64_t stalled = analysis->context->detector.totals[STALL_LOSS].length;

    if (!analysis->has_outage)
        cause.cost = MAX(cause.cost, stalled);
    transfer_report_loss(&analysis->transfer, cause);
}

static void find_random_loss(struct analysis *analysis)
{
    const struct context *context = analysis->context;
    uint64_t lost = analysis->lost;
    struct cause cause = {CAUSE_RANDOM_LOSS, .start = NEVER};
    uint64_t ports = 0;
    double waits = 0;

    if (!is_a_pattern(analysis, lost) || 2 * analysis->transfer.overflows > lost)
        return;
    for (guint i = 0; i < context->ports->len; i++) {
        const struct port_metrics *port = AT(analysis->ports, struct port_metrics, i);

        if (port->lost == 0)
            continue;
        ports++;
        waits += port->waits;
        cause.start = MIN(cause.start, port->first_loss);
        cause.end = MAX(cause.end, port->last_loss);
    }
    analysis_report_loss(
        analysis,
        (struct cause){CAUSE_RANDOM_LOSS,
                       MAX((uint64_t)(waits / analysis->flight), analysis_time_for(analysis, lost)),
                       cause.start, cause.end,
                       g_strdup_printf("The network lost %" PRIu64 " packets (%.2g%%), on %" PRIu64
                                       " of %u ports. No port lost more than chance explains.",
                                       lost, percent_of_sent(context, lost), ports,
                                       context->ports->len),
                       .evidence = {{"lost", lost}, {"ports_with_loss", ports}}});
}

static void find_unseen_loss(struct analysis *analysis)
{
    uint64_t lost = analysis->context->metrics.counts[COUNT_LOST];

    if (is_a_pattern(analysis, lost))
        analysis_report_loss(
            analysis, (struct cause){CAUSE_UNSEEN_LOSS, analysis_time_for(analysis, lost),
                                     .text = g_strdup_printf(
                                         "%" PRIu64 " packets (%.2g%%) had to be sent again. This "
                                         "capture does not show where they were lost.",
                                         lost, percent_of_sent(analysis->context, lost)),
                                     .evidence = {{"lost", lost}}});
}

static void find_spurious(struct analysis *analysis)
{
    uint64_t count = analysis->context->metrics.counts[COUNT_SPURIOUS];

    if (is_a_pattern(analysis, count))
        transfer_report(&analysis->transfer,
                        (struct cause){CAUSE_SPURIOUS, analysis_time_for(analysis, count),
                                       .text = g_strdup_printf(
                                           "%" PRIu64 " packets (%.2g%%) were sent again "
                                           "although an earlier copy had arrived.",
                                           count, percent_of_sent(analysis->context, count)),
                                       .evidence = {{"spurious", count}}});
}

/* An interval with an RNR is lost as far as its packets were rejected. So are the pauses after.
 * The stalls also cover the first packets, which come before the timeline. */
static void find_rnr(struct analysis *analysis)
{
    const struct timeline *timeline = analysis->context->timeline;
    uint64_t count = analysis->context->metrics.rejections[STATUS_RNR];
    const struct stall_total *stalled = &analysis->context->detector.totals[STALL_RNR];
    struct cause cause = {CAUSE_RNR, .evidence = {{"rejections", count}}};

    if (count == 0)
        return;
    for (unsigned i = 0; timeline && i < timeline_length(timeline); i++) {
        const struct interval *interval = &timeline->intervals[i];

        if (interval->rnrs + interval->backing_off == 0)
            continue;
        cause.start = cause.end ? cause.start : timeline_time_of(timeline, i);
        cause.end = timeline_time_of(timeline, i + 1);
        cause.cost += interval->backing_off;
        if (interval->rnrs > 0)
            cause.cost += (timeline->width - interval->backing_off) /
                          (interval->rnrs + interval->accepted) * interval->rnrs;
    }
    if (stalled->length > 0) {
        cause.start = cause.end ? MIN(cause.start, stalled->start) : stalled->start;
        cause.end = MAX(cause.end, stalled->end);
    }
    cause.cost = MAX(MAX(cause.cost, stalled->length), analysis_time_for(analysis, count));
    cause.text = g_strdup_printf("The receiver had no buffer for %" PRIu64
                                 " of the packets (%.2g%%), so the sender waited and tried again.",
                                 count, percent_of_sent(analysis->context, count));
    transfer_report(&analysis->transfer, cause);
}

/* The first data packet follows the GRANT by the round trip to the sender. */
static bool is_far_from_sender(const struct context *context)
{
    const struct time_stats *onward = &context->metrics.round_trips;

    return onward->samples == 0 || onward->least < MICROSECOND ||
           context->way_to_sender / FAR_FACTOR > onward->least;
}

static void examine_at_sender(struct analysis *analysis)
{
    const struct timeline *timeline = analysis->context->timeline;
    const struct metrics *metrics = &analysis->context->metrics;

    if (timeline && timeline->end > timeline->start) {
        struct interval all = timeline_sum(timeline, 0, timeline_length(timeline));
        uint64_t busy = timeline->end - timeline->start - all.idle - all.backing_off;

        analysis->transfer.least = MAX(analysis->transfer.least, all.round_trips.least);
        estimate_base(&analysis->transfer, usual_lag(analysis->ports));
        analysis->flight = MAX(1, all.flight / (double)MAX(busy, 1));
    }
    find_slow_ports(analysis);
    analysis->transfer.is_troubled =
        analysis->has_slow_ports || is_a_pattern(analysis, metrics->counts[COUNT_SPURIOUS]) ||
        metrics->counts[COUNT_LOST] + metrics->rejections[STATUS_RNR] > 0;
    analysis->has_outage = timeline && find_outage(analysis);
    if (timeline && !analysis->has_outage)
        find_limits_over_time(&analysis->transfer);
    if (!find_failing_ports(analysis))
        find_random_loss(analysis);
    if (timeline)
        find_unexplained_time(&analysis->transfer);
}

static struct transfer transfer_of(struct diagnosis *diagnosis, const struct context *context)
{
    const struct metrics *metrics = &context->metrics;

    return (struct transfer){
        .diagnosis = diagnosis,
        .noun = "context",
        .number = context->number,
        .flow = context->number,
        .start = context->first_time,
        .duration = time_since(context->first_time, context->last_time),
        .timeline = context->timeline,
        .flight = &context->flight,
        .round_trips = metrics->round_trips,
        .psns = metrics->counts[COUNT_PSNS],
        .transmissions = metrics->counts[COUNT_DATA],
        .lost = metrics->counts[COUNT_LOST],
        .opening = context->detector.totals[STALL_OPENING].length,
        .granted_window = context->grant.f[F_WINDOW],
        .least = metrics->round_trips.least,
        .base = metrics->round_trips.least,
    };
}

void find_causes(struct diagnosis *diagnosis, struct blind_spots *blind,
                 const struct context *context)
{
    if (!context->ports)
        return;
    g_autoptr(GArray) ports = g_array_copy(context->ports);
    struct analysis analysis = {transfer_of(diagnosis, context), context, ports,
                                context->metrics.counts[COUNT_LOST], .flight = 1};

    blind->without_timeline +=
        !context->timeline && context->metrics.counts[COUNT_DATA] >= PACKETS_FOR_A_TIMELINE;
    find_rnr(&analysis);
    find_spurious(&analysis);
    if (is_far_from_sender(context)) {
        blind->far_from_sender++;
        find_unseen_loss(&analysis);
    } else {
        examine_at_sender(&analysis);
    }
}

void explain_blind_spots(struct diagnosis *diagnosis, const struct blind_spots *blind)
{
    if (blind->far_from_sender > 0)
        diagnosis_add_limit(diagnosis,
                            "For %" PRIu64
                            " of the contexts, the capture lacks replies or was taken near the "
                            "receiver. It cannot show failing or slow ports, queueing, a fall in "
                            "rate, or what held the sender back. Capture at the sender for those.",
                            blind->far_from_sender);
    if (blind->without_timeline > 0)
        diagnosis_add_limit(diagnosis,
                            "%" PRIu64 " contexts were not followed over time, because there "
                            "are too many. Select some with --context.",
                            blind->without_timeline);
}
