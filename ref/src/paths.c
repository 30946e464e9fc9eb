#include "paths.h"

#include "number.h"

enum {
    LONE_BURST = 16,
    BURSTS_IN_FLIGHT = 8,    /* at least, or a slow flow would use one route at a time */
    MAX_STRIKES = 8,         /* SRD-PATH-6 */
    MAX_PACKETS_OUT = 4096,  /* SRD-PATH-7 */
    MAX_BURST_BYTES = 65536, /* SRD-PATH-1 */
};

struct srd_paths *srd_paths_create(struct srd_device *device)
{
    uint32_t count = device->config.paths;
    struct srd_paths *paths =
        srd_heap_get(&device->heap, sizeof *paths + count * sizeof(struct srd_path));

    if (!paths)
        return NULL;
    uint32_t start = srd_roll(&device->dice, count);

    paths->count = count;
    paths->burst = device->config.burst;
    for (size_t i = 0; i < SRD_RECENT_PATHS; i++)
        paths->recent[i] = start;
    for (uint32_t i = 0; i < count; i++)
        srd_list_init(&paths->at[i].flights);
    return paths;
}

/* For four turns of all the paths, and twice as many with each further strike. */
static void sit_out(const struct srd_paths *paths, struct srd_path *path)
{
    uint64_t turn = (uint64_t)paths->count * paths->burst;

    path->back_at = paths->sent + (uint32_t)srd_doubled(2 * turn, path->strikes, MAX_PACKETS_OUT);
}

/* 0 for a path that is in use or due for a probe; otherwise more for a worse one. */
static uint32_t reluctance(const struct srd_paths *paths, const struct srd_path *path)
{
    uint32_t wait = path->back_at - paths->sent;

    if (path->strikes == 0 || wait == 0 || wait > MAX_PACKETS_OUT)
        return 0;
    return path->strikes * MAX_PACKETS_OUT + wait;
}

static bool is_recent(const struct srd_paths *paths, uint32_t number)
{
    for (size_t i = 0; i < SRD_RECENT_PATHS; i++) {
        if (paths->recent[i] == number)
            return true;
    }
    return false;
}

/* The next that does not sit out, or else the least bad. */
static uint32_t next_in_turn(const struct srd_paths *paths)
{
    uint32_t number = paths->recent[0];
    uint32_t best = number;
    uint32_t least = UINT32_MAX;

    for (uint32_t i = 1; i < paths->count && least > 0; i++) {
        number = number + 1 < paths->count ? number + 1 : 0;
        uint32_t own = reluctance(paths, &paths->at[number]);

        if (own < least && !is_recent(paths, number)) {
            best = number;
            least = own;
        }
    }
    return best;
}

static void move_on(struct srd_paths *paths)
{
    uint32_t number = next_in_turn(paths);

    if (paths->at[number].strikes > 0)
        sit_out(paths, &paths->at[number]);
    for (size_t i = SRD_RECENT_PATHS - 1; i > 0; i--)
        paths->recent[i] = paths->recent[i - 1];
    paths->recent[0] = number;
    paths->burst_packets = 0;
    paths->burst_bytes = 0;
}

uint32_t srd_paths_pick(struct srd_paths *paths, uint32_t size, uint64_t limit, bool is_alone)
{
    uint64_t most_packets = is_alone ? LONE_BURST : paths->burst;
    uint64_t most_bytes =
        srd_min(is_alone ? UINT64_MAX : limit / BURSTS_IN_FLIGHT, MAX_BURST_BYTES);
    bool burst_goes_on = paths->burst_packets > 0 && paths->burst_packets < most_packets &&
                         paths->burst_bytes + size <= most_bytes &&
                         paths->at[paths->recent[0]].strikes == 0;

    if (!burst_goes_on)
        move_on(paths);
    paths->sent++;
    paths->burst_packets++;
    paths->burst_bytes += size;
    return paths->recent[0];
}

uint32_t srd_paths_pick_other(struct srd_paths *paths, uint32_t previous)
{
    move_on(paths);
    if (paths->recent[0] == previous)
        move_on(paths);
    paths->sent++;
    return paths->recent[0];
}

void srd_paths_on_loss(struct srd_paths *paths, uint32_t number)
{
    struct srd_path *path = &paths->at[number];

    if (path->strikes < MAX_STRIKES)
        path->strikes++;
    sit_out(paths, path);
}

void srd_paths_on_reply(struct srd_paths *paths, uint32_t number, srd_time sample, srd_time slow)
{
    struct srd_path *path = &paths->at[number];
    /* What was known of a path before it sat out is stale. */
    bool is_news = path->rtt == 0 || path->strikes > 0;

    path->rtt = is_news ? sample : (path->rtt + sample) / 2;
    if (path->rtt > slow)
        srd_paths_on_loss(paths, number);
    else
        path->strikes = 0;
}
