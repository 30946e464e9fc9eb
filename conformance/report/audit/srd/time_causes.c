/* Finds what limited a context over time: the link, the window or the application.
 *
 * The evidence is delay. A link that is the limit has a queue, so a round trip exceeds the least
 * one by about the spacing of the packets, or more. Without a queue, the limit is at the sender. */
#include "causes.h"

#include <math.h>

enum {
    RATE_SPAN = 4,          /* the intervals over which a rate is taken */
    LEAST_PACKETS = 20,     /* that a rate rests on */
    LEAST_SPACINGS = 8,     /* of delay, for a queue to be worth naming */
    LEAST_ROUND_TRIPS = 4,  /* for a transfer to have a limit other than its start */
    LEAST_FOR_JITTER = 200, /* round trips; among fewer, the first burst would pass for it */
    JITTER_SPREADS = 3,     /* like JITTER_LAGS, of the mean above the least in the calmest span */
};

#define LEAST_QUEUE_DELAY (100 * MICROSECOND)
#define MOST_LOSSES 0.8      /* the share of them that one cause has to explain */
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
#define BY_CHANCE 0.01  /* how often a burst of losses may pass for an outage */
#define FULL_QUEUE 0.7  /* of the longest delay, at which a loss counts as an overflow */

/* Some neighbouring intervals. */
struct span {
    struct interval sum;
    uint64_t start;
    uint64_t end;
    double length;
    double rate;    /* in bytes a nanosecond */
    double spacing; /* of the packets */
    double delay;   /* the mean, beyond the context's base round trip and its slow ports */
    double least_delay;
};

static struct span span_of(const struct inquiry *inquiry, unsigned first, unsigned end)
{
    const struct timeline *timeline = inquiry->context->timeline;
    uint64_t base = inquiry->base;
    struct span span = {timeline_sum(timeline, first, MIN(end, timeline_length(timeline))),
                        timeline_time_of(timeline, first), .end = timeline_time_of(timeline, end)};

    span.length = (double)MAX(span.end - span.start, 1);
    span.rate = (double)span.sum.accepted_bytes / span.length;
    span.spacing = span.length / (double)MAX(span.sum.accepted, 1);
    span.delay =
        (double)time_since(base + inquiry->slow_delay, time_stats_mean(&span.sum.round_trips));
    span.least_delay = (double)time_since(base, span.sum.round_trips.least);
    return span;
}

/* Jitter shows between neighbouring packets, whereas a queue delays them alike. */
void estimate_base(struct inquiry *inquiry)
{
    inquiry->base = inquiry->least;
    if (inquiry->context->metrics.round_trips.samples < LEAST_FOR_JITTER)
        return;
    inquiry->base += (uint64_t)(JITTER_LAGS * usual_lag(inquiry->ports));
    for (unsigned i = 0; i < timeline_length(inquiry->context->timeline); i++) {
        struct time_stats times = span_of(inquiry, i, i + RATE_SPAN).sum.round_trips;
        uint64_t mean = time_stats_mean(&times);
        uint64_t by_spread = inquiry->least + JITTER_SPREADS * time_since(times.least, mean);

        if (times.samples >= LEAST_PACKETS)
            inquiry->base = MIN(inquiry->base, MIN(mean, by_spread));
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

static bool is_slow(const struct inquiry *inquiry, unsigned index, double earlier_rate)
{
    return span_of(inquiry, index, index + 1).rate < FALLEN_RATE * earlier_rate ||
           span_of(inquiry, index, index + RATE_SPAN).rate < FALLEN_RATE * earlier_rate;
}

/* While even the fastest packets wait, the link is busy, and so the rate is the link's. Returns
 * that rate, or 0 if too few packets show it. */
static double link_rate(const struct inquiry *inquiry, unsigned first, unsigned end)
{
    uint64_t packets = 0;
    double bytes = 0;
    double time = 0;

    for (unsigned i = first; i < end; i++) {
        struct span span = span_of(inquiry, i, i + 1);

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
static bool shows_a_slower_link(const struct inquiry *inquiry, unsigned first, unsigned end,
                                double earlier_rate)
{
    unsigned delayed = 0;
    unsigned queued = 0;

    for (unsigned i = first; i < end; i++) {
        struct span span = span_of(inquiry, i, i + 1);

        double growth = span.spacing * (1 - span.rate / earlier_rate);

        if (span.sum.accepted == 0)
            continue;
        delayed += span.least_delay > growth / 2;
        queued += span.delay > growth && span.sum.idle == 0;
    }
    double rate = link_rate(inquiry, first, end);

    return (rate > 0 && rate < FALLEN_RATE * earlier_rate) ||
           delayed > LEAST_DELAYED * (end - first) || queued > MOSTLY * (end - first);
}

/* Finds the most costly run of intervals in which the rate had fallen. Returns its end, or 0. */
static unsigned find_fall(const struct inquiry *inquiry, unsigned *first, double *earlier_rate)
{
    unsigned length = timeline_length(inquiry->context->timeline);
    unsigned best_end = 0;
    double best_cost = LEAST_SHARE * (double)inquiry->duration;
    double peak = 0;

    for (unsigned i = 0, end = 0; i < length; i = end = MAX(i + 1, end)) {
        while (end < length && is_slow(inquiry, end, peak))
            end++;
        struct span run = span_of(inquiry, i, end);
        struct span recent = span_of(inquiry, i + 1 - MIN(i + 1, RATE_SPAN), i + 1);
        double cost = end > i ? run.length * (1 - run.rate / peak) : 0;

        if (cost > best_cost && shows_a_slower_link(inquiry, i, end, peak)) {
            best_cost = cost;
            *first = i;
            *earlier_rate = peak;
            best_end = end;
        }
        /* Within one round trip, a burst would pass for a rate. */
        if (recent.sum.accepted >= LEAST_PACKETS && recent.length >= (double)inquiry->base)
            peak = MAX(peak, recent.rate);
    }
    return best_end;
}

static void report_fall(struct inquiry *inquiry, struct span span, double earlier_rate)
{
    inquiry_report(
        inquiry, (struct cause){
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
static bool has_a_full_window(const struct inquiry *inquiry, struct span span)
{
    double largest = (double)(inquiry->context->flight.largest * span.sum.accepted);
    bool is_mixed = (double)span.sum.accepted_bytes < MOSTLY * largest;

    return (double)span.sum.at_most_flight >=
           (is_mixed ? FULL_MIXED_WINDOW : FULL_WINDOW) * span.length;
}

static void classify(const struct inquiry *inquiry, struct span span, struct tallies *tallies)
{
    double base = (double)inquiry->base;
    double noise = (base - (double)inquiry->least) / 4;
    double worth_naming = MAX(MAX(base, (double)LEAST_QUEUE_DELAY), LEAST_SPACINGS * span.spacing);
    double mean_spacing =
        (double)inquiry->duration / (double)inquiry->context->metrics.counts[COUNT_PSNS];
    bool is_steady = fabs(span.spacing / mean_spacing - 1) < STEADY_RATE;
    bool is_full = has_a_full_window(inquiry, span);
    /* A window that slow ports keep occupied is not the cause. */
    double any_delay = span.delay + (double)inquiry->slow_delay;

    count(&tallies->idle, span, (double)span.sum.idle);
    if (is_steady && !is_full && span.delay <= MAX(span.spacing / 4, noise))
        count(&tallies->steady, span, span.length);
    if (span.sum.lost + span.sum.rnrs + span.sum.backing_off > 0 && span.delay < worth_naming)
        return;
    if (span.delay >= worth_naming && span.least_delay > span.delay / 4)
        count(&tallies->queued, span, span.length * span.delay / (base + span.delay));
    else if (is_full && any_delay <= MAX(span.spacing, MAX(noise, NO_QUEUE * base)))
        count(&tallies->window, span, span.length);
    else if (span.delay <= span.spacing / 4)
        count(&tallies->unhurried, span, span.length);
}

static void report_queue(struct inquiry *inquiry, const struct tally *queued)
{
    uint64_t least = inquiry->least;
    uint64_t mean = time_stats_mean(&queued->round_trips);

    inquiry_report(
        inquiry, (struct cause){
                     CAUSE_QUEUEING, (uint64_t)queued->cost, queued->start, queued->end,
                     g_strdup_printf("Packets waited in a queue for %s of the transfer. The round "
                                     "trip rose from %s to a mean of %s.",
                                     BRIEF(queued->time), BRIEF(least), BRIEF(mean)),
                     .evidence = {{"least_rtt_ns", least},
                                  {"mean_rtt_ns", mean},
                                  {"overflows", inquiry->overflows}}});
}

static void report_overflows(struct inquiry *inquiry, uint64_t count)
{
    const struct metrics *metrics = &inquiry->context->metrics;

    inquiry_report(
        inquiry,
        (struct cause){
            CAUSE_QUEUEING, inquiry->duration / metrics->counts[COUNT_DATA] * count,
            .text = g_strdup_printf("A queue overflowed. %" PRIu64
                                    " packets were lost while the round trip was near its "
                                    "highest, %s, against a least of %s.",
                                    count, BRIEF(metrics->round_trips.most), BRIEF(inquiry->least)),
            .evidence = {{"least_rtt_ns", inquiry->least},
                         {"mean_rtt_ns", time_stats_mean(&metrics->round_trips)},
                         {"overflows", count}}});
}

static void report_window(struct inquiry *inquiry, const struct tally *window)
{
    const struct flight *flight = &inquiry->context->flight;

    inquiry_report(
        inquiry,
        (struct cause){CAUSE_WINDOW, (uint64_t)window->cost, window->start, window->end,
                       g_strdup_printf("The sender kept at most %" PRIu64 " in flight, and waited "
                                       "for replies while the network had no queue. Its window or "
                                       "its send queue is the limit.",
                                       flight->most_packets),
                       .evidence = {{"most_packets", flight->most_packets},
                                    {"most_bytes", flight->most_bytes},
                                    {"granted_window", inquiry->context->grant.f[F_WINDOW]}}});
}

static void report_application(struct inquiry *inquiry, const struct tally *tally, double idle)
{
    g_autofree char *pauses =
        idle > 0 ? g_strdup_printf("It had nothing in flight for %s.", BRIEF(idle))
                 : g_strdup("It kept its own pace, with no queue and no full window.");

    inquiry_report(
        inquiry,
        (struct cause){CAUSE_APPLICATION, (uint64_t)tally->cost, tally->start, tally->end,
                       g_strdup_printf("The sender had less to send than it could have, for %s. %s",
                                       BRIEF(tally->cost), pauses),
                       .evidence = {{"idle_ns", (uint64_t)idle}}});
}

/* Jitter can hide a short queue. A sender that once built a long one had enough to send. */
static bool may_fill_the_link(const struct inquiry *inquiry)
{
    unsigned length = timeline_length(inquiry->context->timeline);
    double rate = link_rate(inquiry, 0, length);
    struct span all = span_of(inquiry, 0, length);
    double above_least = (double)time_since(inquiry->least + inquiry->slow_delay,
                                            time_stats_mean(&all.sum.round_trips));

    return (rate > 0 && all.rate > MOSTLY * rate) ||
           (above_least > all.spacing / 2 &&
            (double)all.sum.round_trips.most > LONG_QUEUE * (double)inquiry->base);
}

static void find_application(struct inquiry *inquiry, const struct tallies *tallies)
{
    const struct metrics *metrics = &inquiry->context->metrics;
    double duration = (double)inquiry->duration;
    bool has_room = !may_fill_the_link(inquiry);
    /* After trouble, a congestion controller holds back too, but not at a steady rate. */
    bool is_untroubled = !inquiry->has_slow_ports &&
                         !inquiry_is_a_pattern(inquiry, metrics->counts[COUNT_SPURIOUS]) &&
                         metrics->counts[COUNT_LOST] + metrics->rejections[STATUS_RNR] == 0;

    if (has_room && is_untroubled && tallies->unhurried.cost > MOSTLY * duration)
        report_application(inquiry, &tallies->unhurried, tallies->idle.cost);
    else if (has_room && (double)tallies->steady.round_trips.samples >
                             MOSTLY * (double)metrics->round_trips.samples)
        report_application(inquiry, &tallies->steady, tallies->idle.cost);
    else if (tallies->idle.cost > 2 * LEAST_SHARE * duration)
        report_application(inquiry, &tallies->idle, tallies->idle.cost);
}

static void report_tallies(struct inquiry *inquiry, const struct tallies *tallies)
{
    const struct metrics *metrics = &inquiry->context->metrics;
    double duration = (double)inquiry->duration;

    if (tallies->queued.cost > 2 * LEAST_SHARE * duration)
        report_queue(inquiry, &tallies->queued);
    else if (tallies->overflows >= LEAST_EVENTS &&
             2 * tallies->overflows > metrics->counts[COUNT_LOST] &&
             (double)tallies->overflows > LEAST_OVERFLOWS * (double)metrics->counts[COUNT_DATA])
        report_overflows(inquiry, tallies->overflows);
    if (inquiry->duration / LEAST_ROUND_TRIPS < inquiry->base)
        return;
    if (tallies->window.cost > LEAST_SHARE_UNQUEUED * duration)
        report_window(inquiry, &tallies->window);
    else
        find_application(inquiry, tallies);
}

/* A queue overflows only when it is as long as it ever gets. The packets that got in show that a
 * round trip later. */
static uint64_t overflows_in(const struct inquiry *inquiry, unsigned index)
{
    const struct timeline *timeline = inquiry->context->timeline;
    uint64_t most = inquiry->context->metrics.round_trips.most;
    struct span span = span_of(
        inquiry, index, index + 2 + (unsigned)MIN(most / timeline->width, TIMELINE_INTERVALS));
    /* A queue that is always full has no calm time, and so passes for jitter in part. */
    uint64_t base = (inquiry->least + inquiry->base) / 2;
    double delay = (double)time_since(base, time_stats_mean(&span.sum.round_trips));
    double longest = (double)time_since(base, span.sum.round_trips.most);
    bool is_full = longest > FULL_QUEUE * (double)time_since(base, most) && delay > longest / 2 &&
                   delay > span.spacing;

    return is_full ? timeline->intervals[index].lost : 0;
}

/* A silence may also be a timeout after a few losses in a row. In an outage, the losses are nearly
 * all that there were, or are too many in a row for the rate of loss at other times. Losses come
 * in bursts, so two count as one. */
static bool is_an_outage(const struct inquiry *inquiry, struct span silence, uint64_t lost)
{
    double sent = (double)inquiry->context->metrics.counts[COUNT_DATA];
    double usual_rate = MIN((double)time_since(lost, inquiry->lost) / sent, 1);

    if (lost < LEAST_EVENTS || silence.length < LEAST_ROUND_TRIPS * (double)inquiry->base)
        return false;
    return (double)lost >= MOST_LOSSES * (double)inquiry->lost ||
           (silence.sum.lost >= LEAST_EVENTS &&
            sent * pow(sqrt(usual_rate), (double)lost) < BY_CHANCE);
}

bool find_outage(struct inquiry *inquiry)
{
    const struct timeline *timeline = inquiry->context->timeline;
    unsigned length = timeline_length(timeline);
    /* Replies go on arriving for a round trip after the first loss. */
    uint64_t round_trip = time_stats_mean(&inquiry->context->metrics.round_trips);
    unsigned lead = 1 + (unsigned)MIN(2 * round_trip / timeline->width, TIMELINE_INTERVALS);
    bool found = false;

    for (unsigned i = 1, end = 1; i < length; i = ++end) {
        while (end < length && timeline->intervals[end].accepted == 0)
            end++;
        struct span silence = span_of(inquiry, i, end);
        struct span around = span_of(inquiry, i - MIN(i, lead), end + 1);

        if (!is_an_outage(inquiry, silence, around.sum.lost))
            continue;
        inquiry_report(
            inquiry,
            (struct cause){CAUSE_OUTAGE, (uint64_t)silence.length, silence.start, silence.end,
                           g_strdup_printf("Nothing got through for %s, on any port. %" PRIu64
                                           " packets were lost.",
                                           BRIEF(silence.length), around.sum.lost),
                           .evidence = {{"lost", around.sum.lost}}});
        discount_outage(inquiry, around.start, around.end, around.sum.lost);
        found = true;
    }
    return found;
}

void find_limits_over_time(struct inquiry *inquiry)
{
    unsigned length = timeline_length(inquiry->context->timeline);
    struct tallies tallies = {0};
    unsigned fall = 0;
    double earlier_rate = 0;
    unsigned fall_end = find_fall(inquiry, &fall, &earlier_rate);

    for (unsigned i = 0; i < length; i++) {
        bool is_in_fall = fall_end > 0 && i + 1 >= fall && i < fall_end;

        if (is_in_fall)
            inquiry->overflows += overflows_in(inquiry, i);
        else
            tallies.overflows += overflows_in(inquiry, i);
        if (i % RATE_SPAN == 0 && !is_in_fall)
            classify(inquiry, span_of(inquiry, i, i + RATE_SPAN), &tallies);
    }
    inquiry->overflows += tallies.overflows;
    if (fall_end > 0)
        report_fall(inquiry, span_of(inquiry, fall, fall_end), earlier_rate);
    report_tallies(inquiry, &tallies);
}
