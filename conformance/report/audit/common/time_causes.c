/* Finds what limited a transfer over time: the link, the window or the application.
 *
 * The evidence is delay. A link that is the limit has a queue, so a round trip exceeds the least
 * one by about the spacing of the packets, or more. Without a queue, the limit is at the sender. */
#include "time_causes.h"

#include "small_window.h"
#include "writing.h"

#include <math.h>

enum {
    LEAST_PACKETS = 20,         /* that a rate rests on */
    LEAST_SPACINGS = 8,         /* of delay, for a queue to be worth naming */
    LEAST_FOR_JITTER = 200,     /* round trips; among fewer, the first burst would pass for it */
    LEAST_WITHOUT_CAUSES = 200, /* packets; fewer are too few to expect a cause of */
    JITTER_SPREADS = 3, /* like JITTER_LAGS, of the mean above the least in the calmest span */
};

#define LEAST_QUEUE_DELAY (100 * MICROSECOND)
#define LEAST_OVERFLOWS 0.02 /* of the packets; a controller causes some as it starts */
#define FALLEN_RATE 0.6
#define LEAST_DELAYED 0.4        /* the share of a fall that has to show a slower link */
#define LEAST_STRETCHED 0.5      /* the same, where only the mean round trip shows it */
#define LEAST_SHARE 0.1          /* of the time, for a cause to be named */
#define LEAST_SHARE_UNQUEUED 0.6 /* the same, where the only evidence is that there is no queue */
#define FULL_WINDOW 0.9          /* the share of the time at the most that was ever in flight */
#define FULL_MIXED_WINDOW 0.75
#define FULL_LOSSY_WINDOW 0.5
#define JITTER_LAGS \
    2.5 /* jitter puts the mean round trip up to so many usual lags above the least */
#define STEADY_RATE 0.1         /* by which share an application's own pace may vary */
#define NO_QUEUE 0.06           /* the share of a round trip that bursts may add to it */
#define LEAST_SHARE_SMALL 0.25  /* of the time, for a small window to be named */
#define LEAST_SHARE_GROWING 0.4 /* the same without a loss, since every window has to grow */
#define LEAST_SHARE_UNEXPLAINED 0.33
#define FULL_QUEUE 0.7 /* of the longest delay, at which a loss counts as an overflow */

void transfer_report(struct transfer *transfer, struct cause cause)
{
    cause.noun = transfer->noun;
    cause.context = transfer->number;
    cause.flow = transfer->flow;
    cause.cost = MIN(cause.cost, transfer->duration);
    if (cause.end == 0) {
        cause.start = transfer->start;
        cause.end = transfer->start + transfer->duration;
    }
    transfer->explained += cause.cost;
    diagnosis_add(transfer->diagnosis, cause);
}

void transfer_report_loss(struct transfer *transfer, struct cause cause)
{
    if (transfer->held_back > 0) {
        g_autofree char *text = cause.text;

        cause.text =
            g_strdup_printf("%s Waiting for them cost %s, and the rest is the small window "
                            "that followed.",
                            text, BRIEF(cause.cost));
        cause.cost += transfer->held_back;
        transfer->explained -= transfer->held_back; /* or it would count twice */
    }
    transfer_report(transfer, cause);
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

static double noise_of(const struct transfer *transfer)
{
    return ((double)transfer->base - (double)transfer->least) / 4;
}

bool span_has_no_queue(const struct transfer *transfer, struct span span)
{
    return span.delay <= MAX(span.spacing / 4, noise_of(transfer));
}

bool span_is_often_idle(struct span span)
{
    return (double)span.sum.idle > (1 - MOSTLY) * span.length;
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

/* A controller that watches the delay keeps the queue short, so little is left but the time that a
 * packet takes on the link. Slow ports and late replies add to the mean too, but unevenly. */
static bool is_stretched(const struct transfer *transfer, struct span span, double growth)
{
    return span.delay > growth / 2 + (double)transfer->slow_delay &&
           span.delay < LEAST_SPACINGS * span.spacing && !span_is_often_idle(span);
}

/* On a slower link, even the fastest packet takes longer, by about the growth in the packets'
 * spacing. A sender that merely sends less shows no such delay. Where sizes are mixed or
 * there is jitter, only the mean shows it, and has to do so for longer. */
static bool shows_a_slower_link(const struct transfer *transfer, unsigned first, unsigned end,
                                double earlier_rate)
{
    unsigned delayed = 0;
    unsigned queued = 0;
    unsigned stretched = 0;

    for (unsigned i = first; i < end; i++) {
        struct span span = span_of(transfer, i, i + 1);

        double growth = span.spacing * (1 - span.rate / earlier_rate);

        if (span.sum.accepted == 0)
            continue;
        delayed += span.least_delay > growth / 2;
        queued += span.delay > growth && span.sum.idle == 0;
        stretched += is_stretched(transfer, span, growth);
    }
    double rate = link_rate(transfer, first, end);

    return (rate > 0 && rate < FALLEN_RATE * earlier_rate) ||
           delayed > LEAST_DELAYED * (end - first) || queued > MOSTLY * (end - first) ||
           stretched > LEAST_STRETCHED * (end - first);
}

bool span_shows_a_rate(const struct transfer *transfer, struct span span)
{
    return span.sum.accepted >= LEAST_PACKETS && span.length >= (double)transfer->base;
}

/* A run of intervals in which the rate had fallen. */
struct fall {
    unsigned first;
    unsigned end;
    double earlier_rate;
    double cost; /* 0 if a slower link was not the reason */
};

static struct fall weigh_fall(const struct transfer *transfer, unsigned first, unsigned end,
                              double earlier_rate)
{
    if (end <= first || !shows_a_slower_link(transfer, first, end, earlier_rate))
        return (struct fall){0};
    struct span run = span_of(transfer, first, end);

    return (struct fall){first, end, earlier_rate,
                         run.length * (1 - run.rate / earlier_rate) - (double)run.sum.written_off};
}

/* Losses may keep a sender slow before the link slows and after it recovers. So if the whole run
 * shows no slower link, its part with a queue still may, if that is long. */
static struct fall fall_in(const struct transfer *transfer, unsigned first, unsigned end,
                           double earlier_rate)
{
    struct fall whole = weigh_fall(transfer, first, end, earlier_rate);

    if (whole.cost > 0)
        return whole;
    while (first < end && span_has_no_queue(transfer, span_of(transfer, first, first + RATE_SPAN)))
        first++;
    while (first + RATE_SPAN < end &&
           span_has_no_queue(transfer, span_of(transfer, end - RATE_SPAN, end)))
        end--;
    struct fall part = weigh_fall(transfer, first, end, earlier_rate);

    return part.cost > 2 * LEAST_SHARE * (double)transfer->duration ? part : whole;
}

/* The most costly one. Its end is 0 if there is none. */
static struct fall find_fall(const struct transfer *transfer)
{
    unsigned length = timeline_length(transfer->timeline);
    struct fall worst = {.cost = LEAST_SHARE * (double)transfer->duration};
    double peak = 0;

    for (unsigned i = 0, end = 0; i < length; i = end = MAX(i + 1, end)) {
        while (end < length && is_slow(transfer, end, peak))
            end++;
        struct fall fall = fall_in(transfer, i, end, peak);
        struct span recent = span_of(transfer, i + 1 - MIN(i + 1, RATE_SPAN), i + 1);

        if (fall.cost > worst.cost)
            worst = fall;
        if (span_shows_a_rate(transfer, recent))
            peak = MAX(peak, recent.rate);
    }
    return worst;
}

static void report_fall(struct transfer *transfer, struct span span, double earlier_rate)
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

void tally_add(struct tally *tally, struct span span, double cost)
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
    struct small_window small;
};

/* With mixed sizes, a sender that fills its window seldom quite reaches its record. After a loss,
 * one that paces its packets takes a while to fill it again. */
static bool has_a_full_window(const struct transfer *transfer, struct span span)
{
    double largest = (double)(transfer->flight->largest * span.sum.accepted);
    bool is_mixed = (double)span.sum.accepted_bytes < MOSTLY * largest;

    double share = is_mixed ? FULL_MIXED_WINDOW : FULL_WINDOW;

    return (double)span.sum.idle < LEAST_SHARE * span.length &&
           (double)span.sum.at_most_flight >=
               (span.sum.lost > 0 ? FULL_LOSSY_WINDOW : share) * span.length;
}

double span_moving_share(const struct transfer *transfer, struct span span)
{
    return MIN((double)span.sum.accepted * (double)transfer->base / MAX(span.sum.flight, 1), 1);
}

static void classify(const struct transfer *transfer, struct span span, struct tallies *tallies)
{
    double base = (double)transfer->base;
    double noise = noise_of(transfer);
    double worth_naming = MAX(MAX(base, (double)LEAST_QUEUE_DELAY), LEAST_SPACINGS * span.spacing);
    double mean_spacing = (double)transfer->duration / (double)transfer->psns;
    bool is_steady = fabs(span.spacing / mean_spacing - 1) < STEADY_RATE;
    bool is_full = !transfer->keeps_time && has_a_full_window(transfer, span);
    /* A window that slow ports keep occupied is not the cause. */
    double any_delay = span.delay + (double)transfer->slow_delay;
    uint64_t interruptions = span.sum.rnrs + span.sum.backing_off + span.sum.written_off;

    tally_add(&tallies->idle, span, (double)time_since(span.sum.written_off, span.sum.idle));
    if (is_steady && !is_full && span.sum.written_off == 0 && span_has_no_queue(transfer, span))
        tally_add(&tallies->steady, span, span.length);
    if (interruptions == 0 && !is_full)
        small_window_count(&tallies->small, transfer, span);
    if (interruptions > 0 && span.delay < worth_naming)
        return;
    if (span.delay >= worth_naming && span.least_delay > span.delay / 4)
        tally_add(&tallies->queued, span, span.length * span.delay / (base + span.delay));
    else if (is_full && any_delay <= MAX(span.spacing, MAX(noise, NO_QUEUE * base)))
        tally_add(&tallies->window, span,
                  span.length * (span.sum.lost > 0 ? span_moving_share(transfer, span) : 1));
    else if (span.sum.lost == 0 && span.delay <= span.spacing / 4)
        tally_add(&tallies->unhurried, span, span.length);
}

static void report_queue(struct transfer *transfer, const struct tally *queued)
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

static void report_overflows(struct transfer *transfer, uint64_t count)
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

static void report_window(struct transfer *transfer, const struct tally *window)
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

static bool keeps_its_own_pace(const struct transfer *transfer, const struct tallies *tallies)
{
    return (double)tallies->steady.round_trips.samples >
           MOSTLY * (double)transfer->round_trips.samples;
}

/* A full window and a small one are evidence for each other. Returns whether either is a cause. */
static bool find_windows(struct transfer *transfer, const struct tallies *tallies)
{
    double duration = (double)transfer->duration;
    const struct small_window *small = &tallies->small;
    bool is_held = tallies->window.cost + small->tally.time > LEAST_SHARE_UNQUEUED * duration;
    bool is_full = is_held && tallies->window.cost > 2 * LEAST_SHARE * duration;
    bool is_costly = small->after_loss > LEAST_SHARE_SMALL * duration ||
                     small->tally.cost > LEAST_SHARE_GROWING * duration;
    bool is_small = !keeps_its_own_pace(transfer, tallies) &&
                    (is_costly || (is_held && small->tally.cost > LEAST_SHARE * duration));

    if (is_full)
        report_window(transfer, &tallies->window);
    if (is_small)
        small_window_report(small, transfer);
    return is_full || is_small;
}

static void report_application(struct transfer *transfer, const struct tally *tally, double idle)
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

static void find_application(struct transfer *transfer, const struct tallies *tallies)
{
    double duration = (double)transfer->duration;
    bool has_room = !may_fill_the_link(transfer);

    if (has_room && !transfer->is_troubled && tallies->unhurried.cost > MOSTLY * duration)
        report_application(transfer, &tallies->unhurried, tallies->idle.cost);
    else if (has_room && keeps_its_own_pace(transfer, tallies))
        report_application(transfer, &tallies->steady, tallies->idle.cost);
    else if (tallies->idle.cost > 2 * LEAST_SHARE * duration)
        report_application(transfer, &tallies->idle, tallies->idle.cost);
}

static void report_tallies(struct transfer *transfer, const struct tallies *tallies)
{
    double duration = (double)transfer->duration;

    if (tallies->queued.cost > 2 * LEAST_SHARE * duration)
        report_queue(transfer, &tallies->queued);
    else if (tallies->overflows >= LEAST_EVENTS && 2 * tallies->overflows > transfer->lost &&
             (double)tallies->overflows > LEAST_OVERFLOWS * (double)transfer->transmissions)
        report_overflows(transfer, tallies->overflows);
    if (transfer->duration / LEAST_ROUND_TRIPS < transfer->base)
        return;
    if (!find_windows(transfer, tallies) && !transfer->is_throttled)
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
    struct tallies tallies = {.small = small_window_of(transfer)};
    struct fall fall = find_fall(transfer);

    for (unsigned i = 0; i < length; i++) {
        bool is_in_fall = i + 1 >= fall.first && i < fall.end;

        if (is_in_fall)
            transfer->overflows += overflows_in(transfer, i);
        else
            tallies.overflows += overflows_in(transfer, i);
        if (i % RATE_SPAN == 0)
            small_window_follow(&tallies.small, transfer, i);
        if (i % RATE_SPAN == 0 && !is_in_fall)
            classify(transfer, span_of(transfer, i, i + RATE_SPAN), &tallies);
    }
    transfer->overflows += tallies.overflows;
    if (fall.end > 0)
        report_fall(transfer, span_of(transfer, fall.first, fall.end), fall.earlier_rate);
    report_tallies(transfer, &tallies);
}

/* The time for which the link was at work, as far as a queue has shown its rate. */
static double time_on_the_link(const struct transfer *transfer)
{
    unsigned length = timeline_length(transfer->timeline);
    double queued = 0;
    double best_rate = 0;

    for (unsigned i = 0; i < length; i += RATE_SPAN) {
        struct span span = span_of(transfer, i, i + RATE_SPAN);

        if (span_has_no_queue(transfer, span))
            continue;
        queued += span.length;
        best_rate = MAX(best_rate, span.rate);
    }
    double bytes = (double)timeline_sum(transfer->timeline, 0, length).accepted_bytes;

    return best_rate > 0 ? MAX(queued, bytes / best_rate) : 0;
}

void find_unexplained_time(const struct transfer *transfer)
{
    /* Every transfer needs a round trip to start, and one for its last replies. */
    uint64_t needed = 2 * transfer->base + (uint64_t)time_on_the_link(transfer);
    uint64_t length = time_since(transfer->explained + needed, transfer->duration);
    bool matters = transfer->explained > 0 || transfer->psns >= LEAST_WITHOUT_CAUSES;

    if (matters && length / LEAST_ROUND_TRIPS > transfer->base &&
        (double)length > LEAST_SHARE_UNEXPLAINED * (double)transfer->duration)
        diagnosis_add_unexplained(transfer->diagnosis,
                                  (struct unexplained){length, MIN(transfer->opening, length),
                                                       transfer->duration, transfer->noun,
                                                       transfer->number});
}
