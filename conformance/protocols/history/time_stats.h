/* Summaries of round trips and other times. */
#ifndef HISTORY_TIME_STATS_H
#define HISTORY_TIME_STATS_H

#include "common/units.h"

enum {
    RECENT_ROUND_TRIPS = 8,
};

/* The minimum, mean and maximum of some times. Starts zeroed. */
struct time_stats {
    uint64_t samples;
    double sum;
    uint64_t least;
    uint64_t most;
};

/* The latest round trips, in a ring. Starts zeroed. */
struct recent_round_trips {
    uint32_t times[RECENT_ROUND_TRIPS];
    uint32_t count;
};

void time_stats_add(struct time_stats *time_stats, uint64_t time);
void time_stats_merge(struct time_stats *sum, struct time_stats part);
uint64_t time_stats_mean(const struct time_stats *time_stats);

/* Adds to `lags` by how much the round trip exceeds the least of those just before it. */
void recent_round_trips_add(struct recent_round_trips *recent, uint64_t round_trip,
                            struct time_stats *lags);

#endif
