#include "paths.h"

enum {
    BURST_BYTES = 65536
};

static unsigned random_below(const struct paths *paths, unsigned limit)
{
    return (unsigned)g_rand_int_range(paths->device->random, 0, (int)limit);
}

void paths_init(struct paths *paths, struct device *device)
{
    *paths = (struct paths){.device = device, .count = (unsigned)device->choices->ports};
    paths->all = g_new0(struct path, paths->count);
    paths->current = random_below(paths, paths->count);
    paths->latest = paths->current;
}

void paths_clear(struct paths *paths)
{
    g_free(paths->all);
}

static bool is_failing(const struct paths *paths, unsigned path)
{
    return paths->all[path].losses >= paths->device->choices->failing_losses;
}

/* SRD-PATH-6, SRD-PATH-7: a failing path gets one packet after each rest. */
static bool is_resting(const struct paths *paths, unsigned path)
{
    return is_failing(paths, path) && paths->packets < paths->all[path].rests_until;
}

/* The first path after `start` that is not in use and not resting. If all rest, one has to do. */
static unsigned next_path(const struct paths *paths, unsigned start, unsigned excluded)
{
    unsigned fallback = paths->count;

    for (unsigned step = 1; step <= paths->count; step++) {
        unsigned path = (start + step) % paths->count;

        if (path == excluded || path == paths->latest || path == paths->current)
            continue;
        if (!is_resting(paths, path))
            return path;
        if (fallback == paths->count)
            fallback = path;
    }
    return fallback;
}

static unsigned use_path(struct paths *paths, unsigned path)
{
    paths->all[path].rests_until = paths->packets + paths->device->choices->probe_interval;
    paths->packets++;
    paths->latest = path;
    return path;
}

/* SRD-PATH-4. Going round tries every port before it tries one again (SRD-WR-10). */
unsigned paths_for_open(const struct paths *paths, unsigned previous)
{
    return (previous + 1) % paths->count;
}

/* SRD-PATH-1, SRD-PATH-2, SRD-PATH-3 */
unsigned paths_for_new(struct paths *paths, size_t length)
{
    if (paths->burst_packets >= paths->device->choices->burst ||
        paths->burst_bytes + length > BURST_BYTES || is_failing(paths, paths->current)) {
        paths->current = next_path(paths, paths->current, paths->current);
        paths->burst_packets = 0;
        paths->burst_bytes = 0;
    }
    paths->burst_packets++;
    paths->burst_bytes += length;
    return use_path(paths, paths->current);
}

/* SRD-PATH-4 */
unsigned paths_for_retransmission(struct paths *paths, unsigned previous)
{
    return use_path(paths, next_path(paths, random_below(paths, paths->count), previous));
}

void paths_lost(struct paths *paths, unsigned path)
{
    paths->all[path].losses++;
}

void paths_delivered(struct paths *paths, unsigned path)
{
    paths->all[path].losses = 0;
}
