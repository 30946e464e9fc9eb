#include "time_stats.h"

void time_stats_merge(struct time_stats *sum, struct time_stats part)
{
    if (part.samples == 0)
        return;
    sum->least = sum->samples > 0 ? MIN(sum->least, part.least) : part.least;
    sum->most = MAX(sum->most, part.most);
    sum->samples += part.samples;
    sum->sum += part.sum;
}

void time_stats_add(struct time_stats *time_stats, uint64_t time)
{
    time_stats_merge(time_stats, (struct time_stats){1, (double)time, time, time});
}

uint64_t time_stats_mean(const struct time_stats *time_stats)
{
    return time_stats->samples > 0 ? (uint64_t)(time_stats->sum / (double)time_stats->samples) : 0;
}

void recent_round_trips_add(struct recent_round_trips *recent, uint64_t round_trip,
                            struct time_stats *lags)
{
    uint64_t least = NEVER;

    for (size_t i = 0; i < RECENT_ROUND_TRIPS; i++)
        least = MIN(least, recent->times[i]);
    if (recent->count >= RECENT_ROUND_TRIPS)
        time_stats_add(lags, time_since(least, round_trip));
    recent->times[recent->count++ % RECENT_ROUND_TRIPS] = (uint32_t)MIN(round_trip, UINT32_MAX);
}
