#include "link.h"

void sweep_link_init(struct sweep_link *link, double bits_per_second, unsigned limit)
{
    *link = (struct sweep_link){
        .byte_time = 8 * SECOND / bits_per_second,
        .limit = limit,
        .departures = g_new0(double, limit),
    };
}

void sweep_link_clear(struct sweep_link *link)
{
    g_free(link->departures);
}

bool sweep_link_cross(struct sweep_link *link, size_t bytes, double *time)
{
    if (link->departures[link->oldest] > *time)
        return false;
    link->idle_at = MAX(link->idle_at, *time) + (double)bytes * link->byte_time;
    link->departures[link->oldest] = link->idle_at;
    link->oldest = (link->oldest + 1) % link->limit;
    *time = link->idle_at;
    return true;
}
