#include "paths.h"

#include "number.h"

enum {
    MAX_STRIKES = 4,
    MAX_PACKETS_OUT = 4096,  /* SRD-PATH-7, however long a turn is */
    MAX_BURST_BYTES = 65536, /* SRD-PATH-1 */
    MIN_PATHS_IN_USE = 4,    /* SRD-PATH-2 */
};

struct srd_paths *srd_paths_create(struct srd_device *device)
{
    uint32_t count = device->config.paths;
    uint32_t turn_length = count * device->config.burst;
    struct srd_paths *paths =
        srd_heap_get(&device->heap, sizeof *paths + count * sizeof(struct srd_path));

    if (!paths)
        return NULL;
    paths->count = count;
    paths->cursor = srd_roll(&device->dice, count);
    for (uint32_t i = 0; i < count; i++) {
        srd_list_init(&paths->at[i].flights);
        paths->at[i].most_turns_out =
            (uint8_t)srd_min(srd_max(MAX_PACKETS_OUT / turn_length, 1), UINT8_MAX);
    }
    return paths;
}

/* 4, 8, 16 or 32 turns. */
static void sit_out(struct srd_path *path)
{
    path->turns_out = (uint8_t)srd_doubled(2, path->strikes, path->most_turns_out);
}

/* Looks at no more than a quarter of the paths, so at least four stay in use however many fail. */
static uint32_t next_in_turn(struct srd_paths *paths, struct srd_device *device)
{
    uint32_t reach = (uint32_t)srd_max(paths->count / MIN_PATHS_IN_USE, 1);
    uint32_t first = paths->cursor + 1;

    for (uint32_t i = 0; i < reach; i++) {
        paths->cursor = (paths->cursor + 1) % paths->count;
        struct srd_path *path = &paths->at[paths->cursor];

        if (path->turns_out > 0) {
            path->turns_out--;
            continue;
        }
        if (path->strikes > 0)
            sit_out(path);
        return paths->cursor;
    }
    return (first + srd_roll(&device->dice, reach)) % paths->count;
}

uint32_t srd_paths_pick(struct srd_paths *paths, struct srd_device *device, uint32_t size)
{
    bool burst_goes_on = paths->burst_packets > 0 && paths->burst_packets < device->config.burst &&
                         paths->burst_bytes + size <= MAX_BURST_BYTES &&
                         paths->at[paths->current].strikes == 0;

    if (!burst_goes_on) {
        paths->current = next_in_turn(paths, device);
        paths->burst_packets = 0;
        paths->burst_bytes = 0;
    }
    paths->burst_packets++;
    paths->burst_bytes += size;
    return paths->current;
}

uint32_t srd_paths_pick_other(struct srd_paths *paths, struct srd_device *device, uint32_t previous)
{
    uint32_t path = next_in_turn(paths, device);

    paths->burst_packets = 0;
    return path != previous ? path : next_in_turn(paths, device);
}

void srd_path_on_loss(struct srd_path *path)
{
    if (path->strikes < MAX_STRIKES)
        path->strikes++;
    sit_out(path);
}

void srd_path_on_reply(struct srd_path *path, srd_time sample, srd_time slow)
{
    /* What was known of a path before it sat out is stale. */
    bool is_news = path->rtt == 0 || path->strikes > 0;

    path->rtt = is_news ? sample : (path->rtt + sample) / 2;
    if (path->rtt > slow) {
        srd_path_on_loss(path);
        return;
    }
    path->strikes = 0;
    path->turns_out = 0;
}
