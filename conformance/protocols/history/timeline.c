#include "timeline.h"

void flight_set(struct flight *flight, uint64_t packets, uint64_t bytes)
{
    flight->packets = packets;
    flight->bytes = bytes;
    flight->most_packets = MAX(flight->most_packets, packets);
    flight->most_bytes = MAX(flight->most_bytes, bytes);
}

void flight_add(struct flight *flight, uint64_t size)
{
    flight->has_met_rnr &= flight->packets > 0;
    flight_set(flight, flight->packets + 1, flight->bytes + size);
    flight->largest = MAX(flight->largest, size);
}

void flight_remove(struct flight *flight, uint64_t size)
{
    flight->packets--;
    flight->bytes -= size;
}

struct timeline *timeline_new(uint64_t start)
{
    struct timeline *timeline = g_new0(struct timeline, 1);

    timeline->start = timeline->end = start;
    timeline->width = MICROSECOND;
    return timeline;
}

struct interval timeline_sum(const struct timeline *timeline, unsigned first, unsigned end)
{
    struct interval sum = {0};

    for (unsigned i = first; i < end; i++) {
        const struct interval *part = &timeline->intervals[i];

        sum.accepted += part->accepted;
        sum.accepted_bytes += part->accepted_bytes;
        sum.rnrs += part->rnrs;
        sum.lost += part->lost;
        time_stats_merge(&sum.round_trips, part->round_trips);
        sum.flight += part->flight;
        sum.idle += part->idle;
        sum.backing_off += part->backing_off;
        sum.at_most_flight += part->at_most_flight;
        sum.written_off += part->written_off;
    }
    return sum;
}

static void double_width(struct timeline *timeline)
{
    for (unsigned i = 0; i < TIMELINE_INTERVALS; i++)
        timeline->intervals[i] = i < TIMELINE_INTERVALS / 2
                                     ? timeline_sum(timeline, 2 * i, 2 * i + 2)
                                     : (struct interval){0};
    timeline->width *= 2;
}

static void spend(struct interval *interval, const struct flight *flight, uint64_t time)
{
    interval->flight += (double)flight->packets * (double)time;
    if (flight->packets == 0)
        *(flight->has_met_rnr ? &interval->backing_off : &interval->idle) += time;
    else if (flight->packets == flight->most_packets ||
             flight->bytes + flight->largest > flight->most_bytes)
        interval->at_most_flight += time;
}

void timeline_advance(struct timeline *timeline, const struct flight *flight, uint64_t now)
{
    while (time_since(timeline->start, now) / TIMELINE_INTERVALS >= timeline->width)
        double_width(timeline);
    while (timeline->end < now) {
        uint64_t elapsed = timeline->end - timeline->start;
        uint64_t step = MIN(now - timeline->end, timeline->width - elapsed % timeline->width);

        spend(&timeline->intervals[elapsed / timeline->width], flight, step);
        timeline->end += step;
    }
}

void timeline_write_off(struct timeline *timeline, uint64_t since)
{
    for (unsigned i = timeline_length(timeline); i > 0 && timeline_time_of(timeline, i) > since;
         i--)
        timeline->intervals[i - 1].written_off +=
            timeline_time_of(timeline, i) - MAX(since, timeline_time_of(timeline, i - 1));
}

struct interval *timeline_at(struct timeline *timeline, uint64_t time)
{
    return &timeline->intervals[time_since(timeline->start, MIN(time, timeline->end)) /
                                timeline->width];
}

unsigned timeline_length(const struct timeline *timeline)
{
    return (unsigned)((timeline->end - timeline->start) / timeline->width) + 1;
}

uint64_t timeline_time_of(const struct timeline *timeline, unsigned index)
{
    return index < timeline_length(timeline) ? timeline->start + index * timeline->width
                                             : timeline->end;
}
