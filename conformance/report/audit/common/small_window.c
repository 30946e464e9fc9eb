#include "small_window.h"

#include "writing.h"

#include <math.h>

#define HEAVY_LOSS 0.05 /* of the transmissions; a controller then never reaches a good rate */
#define GROWTH 1.05     /* of what is in flight, from one round trip to the next */

static unsigned intervals_in_a_round_trip(const struct transfer *transfer)
{
    return 1 + (unsigned)MIN(transfer->base / transfer->timeline->width, TIMELINE_INTERVALS);
}

/* The packets that its best rate keeps in flight without a queue; or 0 if too few show a rate.
 * Heavy loss lets no rate last, so there it is the most that caused no long queue. */
static double best_flight(const struct transfer *transfer)
{
    unsigned width = intervals_in_a_round_trip(transfer);
    double most = (double)transfer->flight->most_packets;
    double best = 0;

    if ((double)transfer->lost > HEAVY_LOSS * (double)transfer->transmissions &&
        (double)transfer->round_trips.most < LONG_QUEUE * (double)transfer->base)
        return most;
    for (unsigned i = 0; i < timeline_length(transfer->timeline); i++) {
        struct span span = span_of(transfer, i, i + MAX(width, RATE_SPAN));

        if (span_shows_a_rate(transfer, span))
            best = MAX(best, (double)transfer->base / span.spacing);
    }
    return MIN(best, most);
}

struct small_window small_window_of(const struct transfer *transfer)
{
    return (struct small_window){.best_flight = best_flight(transfer)};
}

static double mean_flight(struct span span)
{
    return span.sum.flight / span.length;
}

/* A congestion controller may pace its packets, so no single packet shows its window. But that is
 * small only while it first grows, and after a loss. At other times the application may have
 * slowed, and in the last round trip every sender's flight drains. */
void small_window_follow(struct small_window *small, const struct transfer *transfer,
                         unsigned index)
{
    unsigned next = index + MAX(RATE_SPAN, intervals_in_a_round_trip(transfer));
    struct span span = span_of(transfer, index, index + RATE_SPAN);
    struct span later = span_of(transfer, next, next + RATE_SPAN);

    small->has_lost |= span.sum.lost > 0;
    small->has_grown |= mean_flight(later) < GROWTH * mean_flight(span);
    small->may_be_small = (small->has_lost || !small->has_grown) &&
                          next < timeline_length(transfer->timeline) && !transfer->is_throttled;
}

void small_window_count(struct small_window *small, const struct transfer *transfer,
                        struct span span)
{
    if (!small->may_be_small || mean_flight(span) >= MOSTLY * small->best_flight ||
        span_is_often_idle(span) || !span_has_no_queue(transfer, span) ||
        2 * span_moving_share(transfer, span) < 1)
        return;
    double cost = span.length * (1 - mean_flight(span) / small->best_flight);

    tally_add(&small->tally, span, cost);
    small->flight += span.sum.flight;
    small->after_loss += small->has_lost ? cost : 0;
}

void small_window_report(const struct small_window *small, struct transfer *transfer)
{
    const struct tally *tally = &small->tally;
    uint64_t mean = (uint64_t)ceil(small->flight / tally->time);
    uint64_t best = (uint64_t)ceil(small->best_flight);
    char *text = g_strdup_printf(
        "For %s, the sender kept a mean of %" PRIu64 " in flight while the network had no queue, "
        "against %" PRIu64 " at its best. A congestion window does that %s.",
        BRIEF(tally->time), mean, best,
        small->after_loss > 0 ? "after losses" : "as it first grows");

    transfer->held_back = (uint64_t)small->after_loss;
    /* The window set the pace in all of that time, and not only in the part that it cost. */
    transfer->explained += (uint64_t)(tally->time - tally->cost);
    transfer_report(transfer,
                    (struct cause){CAUSE_WINDOW, (uint64_t)tally->cost, tally->start, tally->end,
                                   text,
                                   .evidence = {{"most_packets", transfer->flight->most_packets},
                                                {"most_bytes", transfer->flight->most_bytes},
                                                {"mean_packets", mean},
                                                {"best_packets", best}}});
}
