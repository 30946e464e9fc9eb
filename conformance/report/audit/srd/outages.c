/* Finds the times in which nothing of a context got through. */
#include "causes.h"

#include <math.h>

#define MOST_LOSSES 0.8 /* the share of them that one cause has to explain */
#define BY_CHANCE 0.01  /* how often a burst of losses may pass for an outage */

/* A silence may also be a timeout after a few losses in a row. In an outage, the losses are nearly
 * all that there were, or are too many in a row for the rate of loss at other times. Losses come
 * in bursts, so two count as one. */
static bool is_an_outage(const struct analysis *analysis, struct span silence, uint64_t lost)
{
    double sent = (double)analysis->context->metrics.counts[COUNT_DATA];
    double usual_rate = MIN((double)time_since(lost, analysis->lost) / sent, 1);

    if (lost < LEAST_EVENTS || silence.length < LEAST_ROUND_TRIPS * (double)analysis->transfer.base)
        return false;
    return (double)lost >= MOST_LOSSES * (double)analysis->lost ||
           (silence.sum.lost >= LEAST_EVENTS &&
            sent * pow(sqrt(usual_rate), (double)lost) < BY_CHANCE);
}

bool find_outage(struct analysis *analysis)
{
    const struct timeline *timeline = analysis->context->timeline;
    unsigned length = timeline_length(timeline);
    /* Replies go on arriving for a round trip after the first loss. */
    uint64_t round_trip = time_stats_mean(&analysis->context->metrics.round_trips);
    unsigned lead = 1 + (unsigned)MIN(2 * round_trip / timeline->width, TIMELINE_INTERVALS);
    bool found = false;

    for (unsigned i = 1, end = 1; i < length; i = ++end) {
        while (end < length && timeline->intervals[end].accepted == 0)
            end++;
        struct span silence = span_of(&analysis->transfer, i, end);
        struct span around = span_of(&analysis->transfer, i - MIN(i, lead), end + 1);

        if (!is_an_outage(analysis, silence, around.sum.lost))
            continue;
        transfer_report(
            &analysis->transfer,
            (struct cause){CAUSE_OUTAGE, (uint64_t)silence.length, silence.start, silence.end,
                           g_strdup_printf("Nothing got through for %s, on any port. %" PRIu64
                                           " packets were lost.",
                                           BRIEF(silence.length), around.sum.lost),
                           .evidence = {{"lost", around.sum.lost}}});
        discount_outage(analysis, around.start, around.end, around.sum.lost);
        found = true;
    }
    return found;
}
