/* Finds what limited a transfer over time: the link, the window or the application.
 *
 * The evidence is delay. A link that is the limit has a queue, so a round trip exceeds the least
 * one by about the spacing of the packets, or more. Without a queue, the limit is at the sender. */
#include "time_causes.h"

#include "writing.h"

#include <math.h>

enum {
    RATE_SPAN = 4,          /* the intervals over which a rate is taken */
    LEAST_PACKETS = 20,     /* that a rate rests on */
    LEAST_SPACINGS = 8,     /* of delay, for a queue to be worth naming */
    LEAST_FOR_JITTER = 200, /* round trips; among fewer, the first burst would pass for it */
    JITTER_SPREADS = 3,     /* like JITTER_LAGS, of the mean above the least in the calmest span */
};

#define LEAST_QUEUE_DELAY (100 * MICROSECOND)
#define LEAST_OVERFLOWS 0.02 /* of the packets; a controller causes some as it starts */
#define FALLEN_RATE 0.6
#define LEAST_DELAYED 0.4        /* the share of a fall that has to show a slower link */
#define LEAST_SHARE 0.1          /* of the time, for a cause to be named */
#define LEAST_SHARE_UNQUEUED 0.6 /* the same, where the only evidence is that there is no queue */
#define FULL_WINDOW 0.9          /* the share of the time at the most that was ever in flight */
#define FULL_MIXED_WINDOW 0.75
#define JITTER_LAGS \
    2.5 /* jitter puts the mean round trip up to so many usual lags above the least */
#define STEADY_RATE 0.1 /* by which share an application's own pace may vary */
#define LONG_QUEUE 1.6  /* times the base round trip */
#define NO_QUEUE 0.06   /* the share of a round trip that bursts may add to it */
#define MOSTLY 0.8      /* of the time, the packets or a rate */
#define FULL_QUEUE 0.7  /* of the longest delay, at which a loss counts as an overflow */

void transfer_report(const struct transfer *transfer, struct cause cause)
{
    cause.noun = transfer->noun;
    cause.context = transfer->number;
    cause.flow = transfer->flow;
    cause.cost = MIN(cause.cost, transfer->duration);
    if (cause.end == 0) {
        cause.start = transfer->start;
        cause.end = transfer->start + transfer->duration;
    }
    diagnosis_add(transfer->diagnosis, cause);
}

struct span span_of(const struct transfer *transfer, unsigned first, unsigned end)
{
    const struct timeline *timeline = transfer->timeline;
    uint64_t base = transfer->base;
    struct span span = {timeline_sum(timeline, first, MIN(end, timeline_length(timeline))),
                        timeline_time_of(timeline, first), .end = timeline_time_of(timeline, end)};

    span.length = (double)MAX(span.end - span.start, 1);
    span.rate = (double)span.sum.accepted_bytes / span.length;
    span.spacing = span.length / (double)MAX(span.sum.accepted, 1);
    span.delay =
        (double)time_since(base + transfer->slow_delay, time_stats_mean(&span.sum.round_trips));
    span.least_delay = (double)time_since(base, span.sum.round_trips.least);
    return span;
}

/* Jitter shows between neighbouring packets, whereas a queue delays them alike. */
void estimate_base(struct transfer *transfer, double usual_lag)
{
    transfer->base = transfer->least;
    if (transfer->round_trips.samples < LEAST_FOR_JITTER)
        return;
    transfer->base += (uint64_t)(JITTER_LAGS * usual_lag);
    for (unsigned i = 0; i < timeline_length(transfer->timeline); i++) {
        struct time_stats times = span_of(transfer, i, i + RATE_SPAN).sum.round_trips;
        uint64_t mean = time_stats_mean(&times);
        uint64_t by_spread = transfer->least + JITTER_SPREADS * time_since(times.least, mean);

        if (times.samples >= LEAST_PACKETS)
            transfer->base = MIN(transfer->base, MIN(mean, by_spread));
    }
}

static struct label show_rate(double bytes_per_nanosecond)
{
    return units_show_brief_rate(bytes_per_nanosecond * 8 * (double)SECOND);
}

static uint64_t bits_per_second(double bytes_per_nanosecond)
{
    return (uint64_t)(bytes_per_nanosecond * 8 * (double)SECOND);
}

static bool is_slow(const struct transfer *transfer, unsigned index, double earlier_rate)
{
    return span_of(transfer, index, index + 1).rate < FALLEN_RATE * earlier_rate ||
           span_of(transfer, index, index + RATE_SPAN).rate < FALLEN_RATE * earlier_rate;
}

/* While even the fastest packets wait, the link is busy, and so the rate is the link's. Returns
 * that rate, or 0 if too few packets show it. */
static double link_rate(const struct transfer *transfer, unsigned first, unsigned end)
{
    uint64_t packets = 0;
    double bytes = 0;
    double time = 0;

    for (unsigned i = first; i < end; i++) {
        struct span span = span_of(transfer, i, i + 1);

        if (span.least_delay <= 2 * span.spacing ||
            (double)span.sum.accepted < MOSTLY * (double)span.sum.round_trips.samples)
            continue;
        packets += span.sum.accepted;
        bytes += (double)span.sum.accepted_bytes;
        time += span.length;
    }
    return packets >= LEAST_SPACINGS ? bytes / time : 0;
}

/* On a slower link, even the fastest packet takes longer, by about the growth in the packets'
 * spacing. A sender that merely sends less shows no such delay. Where sizes are mixed or
 * there is jitter, only the mean shows it, and has to do so nearly throughout. */
static bool shows_a_slower_link(const struct transfer *transfer, unsigned first, unsigned end,
                                double earlier_rate)
{
    unsigned delayed = 0;
    unsigned queued = 0;

    for (unsigned i = first; i < end; i++) {
        struct span span = span_of(transfer, i, i + 1);

        double growth = span.spacing * (1 - span.rate / earlier_rate);

        if (span.sum.accepted == 0)
            continue;
        delayed += span.least_delay > growth / 2;
        queued += span.delay > growth && span.sum.idle == 0;
    }
    double rate = link_rate(transfer, first, end);

    return (rate > 0 && rate < FALLEN_RATE * earlier_rate) ||
           delayed > LEAST_DELAYED * (end - first) || queued > MOSTLY * (end - first);
}

/* Finds the most costly run of intervals in which the rate had fallen. Returns its end, or 0. */
static unsigned find_fall(const struct transfer *transfer, unsigned *first, double *earlier_rate)
{
    unsigned length = timeline_length(transfer->timeline);
    unsigned best_end = 0;
    double best_cost = LEAST_SHARE * (double)transfer->duration;
    double peak = 0;

    for (unsigned i = 0, end = 0; i < length; i = end = MAX(i + 1, end)) {
        while (end < length && is_slow(transfer, end, peak))
            end++;
        struct span run = span_of(transfer, i, end);
        struct span recent = span_of(transfer, i + 1 - MIN(i + 1, RATE_SPAN), i + 1);
        double cost =
            end > i ? run.length * (1 - run.rate / peak) - (double)run.sum.written_off : 0;

        if (cost > best_cost && shows_a_slower_link(transfer, i, end, peak)) {
            best_cost = cost;
            *first = i;
            *earlier_rate = peak;
            best_end = end;
        }
        /* Within one round trip, a burst would pass for a rate. */
        if (recent.sum.accepted >= LEAST_PACKETS && recent.length >= (double)transfer->base)
            peak = MAX(peak, recent.rate);
    }
    return best_end;
}

static void report_fall(const struct transfer *transfer, struct span span, double earlier_rate)
{
    transfer_report(
        transfer, (struct cause){
                      CAUSE_RATE_DROP, (uint64_t)(span.length * (1 - span.rate / earlier_rate)),
                      span.start, span.end,
                      g_strdup_printf("The rate fell from %s to %s for %s. Round trips grew by %s, "
                                      "so a link had slowed or was shared.",
                                      show_rate(earlier_rate).text, show_rate(span.rate).text,
                                      BRIEF(span.length), BRIEF(span.delay)),
                      .evidence = {{"earlier_bps", bits_per_second(earlier_rate)},
                                   {"bps", bits_per_second(span.rate)},
                                   {"extra_ns", (uint64_t)span.delay}}});
}

/* The time in some intervals, which need not be neighbours. Starts zeroed. */
struct tally {
    double time;
    double cost;
    uint64_t start;
    uint64_t end;
    struct time_stats round_trips;
};

static void count(struct tally *tally, struct span span, double cost)
{
    if (cost <= 0)
        return;
    tally->start = tally->time > 0 ? tally->start : span.start;
    tally->end = span.end;
    tally->time += span.length;
    tally->cost += cost;
    time_stats_merge(&tally->round_trips, span.sum.round_trips);
}

struct tallies {
    struct tally queued;
    struct tally window;
    struct tally idle;
    struct tally unhurried; /* with neither a queue nor a full window */
    struct tally steady;    /* likewise, and at the mean rate, whatever was lost */
    uint64_t overflows;     /* outside a fall in rate */
};

/* With mixed sizes, a sender that fills its window seldom quite reaches its record. */
static bool has_a_full_window(const struct transfer *transfer, struct span span)
{
    double largest = (double)(transfer->flight->largest * span.sum.accepted);
    bool is_mixed = (double)span.sum.accepted_bytes < MOSTLY * largest;

    return (double)span.sum.at_most_flight >=
           (is_mixed ? FULL_MIXED_WINDOW : FULL_WINDOW) * span.length;
}

static void classify(const struct transfer *transfer, struct span span, struct tallies *tallies)
{
    double base = (double)transfer->base;
    double noise = (base - (double)transfer->least) / 4;
    double worth_naming = MAX(MAX(base, (double)LEAST_QUEUE_DELAY), LEAST_SPACINGS * span.spacing);
    double mean_spacing = (double)transfer->duration / (double)transfer->psns;
    bool is_steady = fabs(span.spacing / mean_spacing - 1) < STEADY_RATE;
    bool is_full = !transfer->keeps_time && has_a_full_window(transfer, span);
    /* A window that slow ports keep occupied is not the cause. */
    double any_delay = span.delay + (double)transfer->slow_delay;
    uint64_t interruptions =
        span.sum.lost + span.sum.rnrs + span.sum.backing_off + span.sum.written_off;

    count(&tallies->idle, span, (double)time_since(span.sum.written_off, span.sum.idle));
    if (is_steady && !is_full && span.sum.written_off == 0 &&
        span.delay <= MAX(span.spacing / 4, noise))
        count(&tallies->steady, span, span.length);
    if (interruptions > 0 && span.delay < worth_naming)
        return;
    if (span.delay >= worth_naming && span.least_delay > span.delay / 4)
        count(&tallies->queued, span, span.length * span.delay / (base + span.delay));
    else if (is_full && any_delay <= MAX(span.spacing, MAX(noise, NO_QUEUE * base)))
        count(&tallies->window, span, span.length);
    else if (span.delay <= span.spacing / 4)
        count(&tallies->unhurried, span, span.length);
}

static void report_queue(const struct transfer *transfer, const struct tally *queued)
{
    uint64_t least = transfer->least;
    uint64_t mean = time_stats_mean(&queued->round_trips);

    transfer_report(
        transfer, (struct cause){
                      CAUSE_QUEUEING, (uint64_t)queued->cost, queued->start, queued->end,
                      g_strdup_printf("Packets waited in a queue for %s of the transfer. The round "
                                      "trip rose from %s to a mean of %s.",
                                      BRIEF(queued->time), BRIEF(least), BRIEF(mean)),
                      .evidence = {{"least_rtt_ns", least},
                                   {"mean_rtt_ns", mean},
                                   {"overflows", transfer->overflows}}});
}

static void report_overflows(const struct transfer *transfer, uint64_t count)
{
    transfer_report(
        transfer,
        (struct cause){CAUSE_QUEUEING, transfer->duration / transfer->transmissions * count,
                       .text = g_strdup_printf(
                           "A queue overflowed. %" PRIu64
                           " packets were lost while the round trip was near its "
                           "highest, %s, against a least of %s.",
                           count, BRIEF(transfer->round_trips.most), BRIEF(transfer->least)),
                       .evidence = {{"least_rtt_ns", transfer->least},
                                    {"mean_rtt_ns", time_stats_mean(&transfer->round_trips)},
                                    {"overflows", count}}});
}

static void report_window(const struct transfer *transfer, const struct tally *window)
{
    const struct flight *flight = transfer->flight;
    const char *granted = transfer->granted_window == NEVER ? NULL : "granted_window";

    transfer_report(
        transfer,
        (struct cause){CAUSE_WINDOW, (uint64_t)window->cost, window->start, window->end,
                       g_strdup_printf("The sender kept at most %" PRIu64 " in flight, and waited "
                                       "for replies while the network had no queue. Its window or "
                                       "its send queue is the limit.",
                                       flight->most_packets),
                       .evidence = {{"most_packets", flight->most_packets},
                                    {"most_bytes", flight->most_bytes},
                                    {granted, transfer->granted_window}}});
}

static void report_application(const struct transfer *transfer, const struct tally *tally,
                               double idle)
{
    g_autofree char *pauses =
        idle > 0 ? g_strdup_printf("It had nothing in flight for %s.", BRIEF(idle))
                 : g_strdup("It kept its own pace, with no queue and no full window.");

    transfer_report(
        transfer,
        (struct cause){CAUSE_APPLICATION, (uint64_t)tally->cost, tally->start, tally->end,
                       g_strdup_printf("The sender had less to send than it could have, for %s. %s",
                                       BRIEF(tally->cost), pauses),
                       .evidence = {{"idle_ns", (uint64_t)idle}}});
}

/* Jitter can hide a short queue. A sender that once built a long one had enough to send. */
static bool may_fill_the_link(const struct transfer *transfer)
{
    unsigned length = timeline_length(transfer->timeline);
    double rate = link_rate(transfer, 0, length);
    struct span all = span_of(transfer, 0, length);
    double above_least = (double)time_since(transfer->least + transfer->slow_delay,
                                            time_stats_mean(&all.sum.round_trips));

    return (rate > 0 && all.rate > MOSTLY * rate) ||
           (above_least > all.spacing / 2 &&
            (double)all.sum.round_trips.most > LONG_QUEUE * (double)transfer->base);
}

static void find_application(const struct transfer *transfer, const struct tallies *tallies)
{
    double duration = (double)transfer->duration;
    bool has_room = !may_fill_the_link(transfer);

    if (has_room && !transfer->is_troubled && tallies->unhurried.cost > MOSTLY * duration)
        report_application(transfer, &tallies->unhurried, tallies->idle.cost);
    else if (has_room && (double)tallies->steady.round_trips.samples >
                             MOSTLY * (double)transfer->round_trips.samples)
        report_application(transfer, &tallies->steady, tallies->idle.cost);
    else if (tallies->idle.cost > 2 * LEAST_SHARE * duration)
        report_application(transfer, &tallies->idle, tallies->idle.cost);
}

static void report_tallies(const struct transfer *transfer, const struct tallies *tallies)
{
    double duration = (double)transfer->duration;

    if (tallies->queued.cost > 2 * LEAST_SHARE * duration)
        report_queue(transfer, &tallies->queued);
    else if (tallies->overflows >= LEAST_EVENTS && 2 * tallies->overflows > transfer->lost &&
             (double)tallies->overflows > LEAST_OVERFLOWS * (double)transfer->transmissions)
        report_overflows(transfer, tallies->overflows);
    if (transfer->duration / LEAST_ROUND_TRIPS < transfer->base)
        return;
    if (tallies->window.cost > LEAST_SHARE_UNQUEUED * duration)
        report_window(transfer, &tallies->window);
    else if (!transfer->is_throttled)
        find_application(transfer, tallies);
}

/* A queue overflows only when it is as long as it ever gets. The packets that got in show that a
 * round trip later. */
static uint64_t overflows_in(const struct transfer *transfer, unsigned index)
{
    const struct timeline *timeline = transfer->timeline;
    uint64_t most = transfer->round_trips.most;
    struct span span = span_of(
        transfer, index, index + 2 + (unsigned)MIN(most / timeline->width, TIMELINE_INTERVALS));
    /* A queue that is always full has no calm time, and so passes for jitter in part. */
    uint64_t base = (transfer->least + transfer->base) / 2;
    double delay = (double)time_since(base, time_stats_mean(&span.sum.round_trips));
    double longest = (double)time_since(base, span.sum.round_trips.most);
    bool is_full = longest > FULL_QUEUE * (double)time_since(base, most) && delay > longest / 2 &&
                   delay > span.spacing;

    return is_full ? timeline->intervals[index].lost : 0;
}

void find_limits_over_time(struct transfer *transfer)
{
    unsigned length = timeline_length(transfer->timeline);
    struct tallies tallies = {0};
    unsigned fall = 0;
    double earlier_rate = 0;
    unsigned fall_end = find_fall(transfer, &fall, &earlier_rate);

    for (unsigned i = 0; i < length; i++) {
        bool is_in_fall = fall_end > 0 && i + 1 >= fall && i < fall_end;

        if (is_in_fall)
            transfer->overflows += overflows_in(transfer, i);
        else
            tallies.overflows += overflows_in(transfer, i);
        if (i % RATE_SPAN == 0 && !is_in_fall)
            classify(transfer, span_of(transfer, i, i + RATE_SPAN), &tallies);
    }
    transfer->overflows += tallies.overflows;
    if (fall_end > 0)
        report_fall(transfer, span_of(transfer, fall, fall_end), earlier_rate);
    report_tallies(transfer, &tallies);
}
