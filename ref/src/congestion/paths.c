#include "congestion/paths.h"

#include "support/assert.h"
#include "support/number.h"

enum {
    STOP_AND_WAIT_BURST = 16, /* The burst for packets that are each alone in flight. */
    BURSTS_IN_FLIGHT = 8,     /* With fewer, a slow sender would use one route at a time. */
    MAX_FAILURES = 8,         /* SRD-PATH-6 */
    MAX_SUSPENSION = 4096,    /* In packets (SRD-PATH-7). */
    MAX_BURST_BYTES = 65536,  /* SRD-PATH-1 */
};

struct srd_paths *srd_paths_create(struct srd_pool *pool, const struct srd_config *config,
                                   uint64_t *prng)
{
    uint32_t count = config->paths;
    struct srd_paths *paths =
        srd_pool_calloc(pool, sizeof *paths + count * sizeof(struct srd_path));

    if (!paths)
        return NULL;
    uint32_t start = srd_prng_below(prng, count);

    paths->count = count;
    paths->burst = config->burst;
    for (size_t i = 0; i < SRD_RECENT_PATHS; i++)
        paths->recent[i] = start;
    return paths;
}

/* A suspension lasts four turns of all the paths, and doubles with each further failure. */
static void suspend(const struct srd_paths *paths, struct srd_path *path)
{
    uint64_t turn = (uint64_t)paths->count * paths->burst;

    path->resume_at =
        paths->packets_sent + (uint32_t)srd_backoff(2 * turn, path->failures, MAX_SUSPENSION);
}

/* Returns 0 for a path that is healthy or due for a probe, and otherwise more for a worse one. */
static uint32_t penalty(const struct srd_paths *paths, const struct srd_path *path)
{
    uint32_t wait = path->resume_at - paths->packets_sent;

    if (path->failures == 0 || wait == 0 || wait > MAX_SUSPENSION)
        return 0;
    return path->failures * MAX_SUSPENSION + wait;
}

static bool is_recent(const struct srd_paths *paths, uint32_t number)
{
    for (size_t i = 0; i < SRD_RECENT_PATHS; i++) {
        if (paths->recent[i] == number)
            return true;
    }
    return false;
}

/* Returns the next path that is not suspended, or else the one with the least penalty. */
static uint32_t next_round_robin(const struct srd_paths *paths)
{
    uint32_t number = paths->recent[0];
    uint32_t best = number;
    uint32_t least = UINT32_MAX;

    for (uint32_t i = 1; i < paths->count && least > 0; i++) {
        number = number + 1 < paths->count ? number + 1 : 0;
        uint32_t own = penalty(paths, &paths->at[number]);

        if (own < least && !is_recent(paths, number)) {
            best = number;
            least = own;
        }
    }
    return best;
}

/* A failed path is suspended again as soon as it is picked, so that it gets only one probe. */
static void switch_path(struct srd_paths *paths)
{
    uint32_t number = next_round_robin(paths);

    if (paths->at[number].failures > 0)
        suspend(paths, &paths->at[number]);
    for (size_t i = SRD_RECENT_PATHS - 1; i > 0; i--)
        paths->recent[i] = paths->recent[i - 1];
    paths->recent[0] = number;
    paths->burst_packets = 0;
    paths->burst_bytes = 0;
}

uint32_t srd_paths_pick(struct srd_paths *paths, uint32_t size, uint64_t cwnd, bool is_alone)
{
    uint64_t most_packets = is_alone ? STOP_AND_WAIT_BURST : paths->burst;
    uint64_t most_bytes = srd_min(is_alone ? UINT64_MAX : cwnd / BURSTS_IN_FLIGHT, MAX_BURST_BYTES);
    bool burst_continues = paths->burst_packets > 0 && paths->burst_packets < most_packets &&
                           paths->burst_bytes + size <= most_bytes &&
                           paths->at[paths->recent[0]].failures == 0;

    if (!burst_continues)
        switch_path(paths);
    paths->packets_sent++;
    paths->burst_packets++;
    paths->burst_bytes += size;
    return paths->recent[0];
}

uint32_t srd_paths_pick_other(struct srd_paths *paths, uint32_t previous)
{
    switch_path(paths);
    if (paths->recent[0] == previous)
        switch_path(paths);
    SRD_ASSERT(paths->recent[0] != previous);
    paths->packets_sent++;
    return paths->recent[0];
}

void srd_paths_on_loss(struct srd_paths *paths, uint32_t number)
{
    SRD_ASSERT(number < paths->count);
    struct srd_path *path = &paths->at[number];

    if (path->failures < MAX_FAILURES)
        path->failures++;
    suspend(paths, path);
}

void srd_paths_on_reply(struct srd_paths *paths, uint32_t number, srd_time sample, srd_time slow)
{
    SRD_ASSERT(number < paths->count);
    struct srd_path *path = &paths->at[number];
    /* What was known of a path before its suspension is stale. */
    bool is_first_sample = path->rtt == 0 || path->failures > 0;

    path->rtt = is_first_sample ? sample : (path->rtt + sample) / 2;
    if (path->rtt > slow)
        srd_paths_on_loss(paths, number);
    else
        path->failures = 0;
}

void srd_paths_on_late_reply(struct srd_paths *paths, uint32_t number, srd_time sample)
{
    SRD_ASSERT(number < paths->count);
    paths->at[number].rtt = sample;
}
