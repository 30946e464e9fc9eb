/* How a transfer's time was spent, in a fixed number of equal intervals. They grow twice as long
 * whenever the transfer outlasts them. */
#ifndef HISTORY_TIMELINE_H
#define HISTORY_TIMELINE_H

#include "time_stats.h"

enum {
    TIMELINE_INTERVALS = 128,
    PACKETS_FOR_A_TIMELINE = 8,
    MAX_TIMELINES = 256, /* of one protocol, at a time */
};

/* A packet is in flight from its first transmission to its verdict. */
struct interval {
    uint64_t accepted; /* packets */
    uint64_t accepted_bytes;
    uint64_t rnrs;
    uint64_t lost; /* of the transmissions in it */
    struct time_stats round_trips;
    double flight;           /* the packets in flight, summed over its nanoseconds */
    uint64_t idle;           /* the time with none in flight, unless an RNR was the cause */
    uint64_t backing_off;    /* the time with none in flight after an RNR */
    uint64_t at_most_flight; /* the time with as much in flight as ever before */
    uint64_t written_off;    /* the time whose work a go-back-N sender had to do again */
};

/* What is in flight. Starts zeroed. */
struct flight {
    uint64_t packets;
    uint64_t bytes;
    uint64_t most_packets;
    uint64_t most_bytes;
    uint64_t largest; /* packet */
    bool has_met_rnr; /* since it was last empty */
};

struct timeline {
    uint64_t start;
    uint64_t end;
    uint64_t width; /* of an interval */
    struct interval intervals[TIMELINE_INTERVALS];
};

void flight_add(struct flight *flight, uint64_t size);
void flight_remove(struct flight *flight, uint64_t size);
void flight_set(struct flight *flight, uint64_t packets, uint64_t bytes);

/* Free it with g_free. */
struct timeline *timeline_new(uint64_t start);

/* Accounts for the time since the last call, in which `flight` held. */
void timeline_advance(struct timeline *timeline, const struct flight *flight, uint64_t now);

/* Counts all the time since then as written off. */
void timeline_write_off(struct timeline *timeline, uint64_t since);

/* A time outside the timeline gives its nearest interval. */
struct interval *timeline_at(struct timeline *timeline, uint64_t time);

/* How many intervals are in use, and where one begins. The last may be shorter than the rest. */
unsigned timeline_length(const struct timeline *timeline);
uint64_t timeline_time_of(const struct timeline *timeline, unsigned index);

/* Sums the intervals from `first` up to but not including `end`. */
struct interval timeline_sum(const struct timeline *timeline, unsigned first, unsigned end);

#endif
