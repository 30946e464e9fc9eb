#include "congestion/paths.h"

#include "support/assert.h"
#include "support/number.h"

#include <string.h>

enum {
    KEPT_PATH_BURST = 16,    /* The burst for packets that ask to keep their path. */
    MAX_BURST_BYTES = 65536, /* SRD-PATH-1 */
    MAX_FAILURES = 8,        /* A path with so many is failing (SRD-PATH-6). */
    FAILURE_MASK = (1 << SRD_FAILURE_BITS) - 1,
    PATHS_IN_A_BYTE = 8 / SRD_FAILURE_BITS,
    NO_PATH = SRD_MAX_PATHS,
    /* These three are numbers of packets. */
    MAX_PROBE_INTERVAL = 60, /* It makes 17 probes in a block (SRD-PATH-3). */
    MAX_SWEEP = 4096,        /* Every path is probed within this (SRD-PATH-7). */
    FREEZE = 256,
};

void srd_paths_init(struct srd_paths *paths, const struct srd_config *config, uint32_t first)
{
    uint32_t count = config->paths;
    uint8_t path = (uint8_t)(first % count);

    *paths = (struct srd_paths){
        .count = (uint16_t)count,
        .current = path,
        .explored = path,
        .probed = path,
    };
    memset(paths->recycled, path, sizeof paths->recycled);
}

/* Learning */

unsigned srd_paths_failures(const struct srd_paths *paths, uint32_t path)
{
    SRD_ASSERT(path < paths->count);
    unsigned shift = path % PATHS_IN_A_BYTE * SRD_FAILURE_BITS;

    return paths->failures[path / PATHS_IN_A_BYTE] >> shift & FAILURE_MASK;
}

bool srd_paths_have_failures(const struct srd_paths *paths)
{
    static const uint8_t none[sizeof paths->failures];

    return memcmp(paths->failures, none, sizeof none) != 0;
}

static void set_failures(struct srd_paths *paths, uint32_t path, unsigned failures)
{
    SRD_ASSERT(path < paths->count && failures <= MAX_FAILURES);
    unsigned shift = path % PATHS_IN_A_BYTE * SRD_FAILURE_BITS;
    uint8_t *byte = &paths->failures[path / PATHS_IN_A_BYTE];

    *byte = (uint8_t)((*byte & ~((unsigned)FAILURE_MASK << shift)) | failures << shift);
}

static uint8_t ring_index(unsigned position)
{
    return (uint8_t)(position % SRD_RECYCLED_PATHS);
}

/* The replies to one burst count once, or they would fill the ring. */
static void recycle(struct srd_paths *paths, uint32_t path)
{
    if (paths->recycled[paths->newest] == path)
        return;
    paths->newest = ring_index(paths->newest + 1U);
    paths->recycled[paths->newest] = (uint8_t)path;
    if (paths->unused < SRD_RECYCLED_PATHS)
        paths->unused++;
}

bool srd_paths_report(struct srd_paths *paths, uint32_t path, enum srd_path_outcome outcome)
{
    unsigned before = srd_paths_failures(paths, path);
    unsigned failures = outcome == SRD_PATH_FAILED ? before + 1 : 0;

    if (outcome == SRD_PATH_QUICK)
        recycle(paths, path);
    if (failures == before || failures > MAX_FAILURES)
        return false;
    set_failures(paths, path, failures);
    return true;
}

void srd_paths_freeze(struct srd_paths *paths)
{
    paths->frozen_for = FREEZE;
}

/* Choosing. None of these returns the current path (SRD-PATH-1), or the one to avoid. */

static bool is_allowed(const struct srd_paths *paths, uint32_t path, uint32_t avoid)
{
    return path != paths->current && path != avoid;
}

/* The sweep goes down while exploration goes up, so that a new context soon covers many paths. */
static uint32_t probe(struct srd_paths *paths, uint32_t avoid)
{
    do
        paths->probed = (uint8_t)((paths->probed > 0 ? paths->probed : paths->count) - 1);
    while (!is_allowed(paths, paths->probed, avoid));
    return paths->probed;
}

/* Takes the oldest unused entry whose path has not failed since. Returns NO_PATH if there is none.
 */
static uint32_t take_recycled(struct srd_paths *paths, uint32_t avoid)
{
    while (paths->unused > 0) {
        paths->unused--;
        uint32_t path = paths->recycled[ring_index(paths->newest - (unsigned)paths->unused)];

        if (is_allowed(paths, path, avoid) && srd_paths_failures(paths, path) == 0)
            return path;
    }
    return NO_PATH;
}

/* The same, but it goes round the ring again when all entries have been used. */
static uint32_t reuse_recycled(struct srd_paths *paths, uint32_t avoid)
{
    for (unsigned i = 0; i < SRD_RECYCLED_PATHS; i++) {
        paths->newest = ring_index(paths->newest + 1U);
        uint32_t path = paths->recycled[paths->newest];

        if (is_allowed(paths, path, avoid) && srd_paths_failures(paths, path) == 0)
            return path;
    }
    return NO_PATH;
}

/* A path with failures takes part in one lap of several. Which one depends on its number, so that
 * such paths do not all come up together, and the search is short even if all have failed. Under
 * heavy loss most paths have a few failures, and a failing one has to get less than those too. */
static bool is_in_this_lap(const struct srd_paths *paths, uint32_t path)
{
    static const uint8_t laps[MAX_FAILURES + 1] = {1, 4, 8, 32, 32, 32, 32, 32, 128};

    return ((paths->lap + path) & (laps[srd_paths_failures(paths, path)] - 1U)) == 0;
}

static uint32_t explore(struct srd_paths *paths, uint32_t avoid)
{
    do {
        paths->explored = paths->explored + 1 < paths->count ? paths->explored + 1 : 0;
        if (paths->explored == 0)
            paths->lap++;
    } while (!is_allowed(paths, paths->explored, avoid) || !is_in_this_lap(paths, paths->explored));
    return paths->explored;
}

static uint32_t next_path(struct srd_paths *paths, uint32_t avoid)
{
    uint8_t interval = (uint8_t)srd_min(MAX_SWEEP / paths->count, MAX_PROBE_INTERVAL);

    if (paths->probe_credit >= interval) {
        paths->probe_credit -= interval;
        return probe(paths, avoid);
    }
    uint32_t path = take_recycled(paths, avoid);

    /* A retransmission is late already, so it does not explore either. */
    if (path == NO_PATH && (paths->frozen_for > 0 || avoid != NO_PATH))
        path = reuse_recycled(paths, avoid);
    return path == NO_PATH ? explore(paths, avoid) : path;
}

static void count_packet(struct srd_paths *paths)
{
    if (paths->probe_credit < 2 * MAX_PROBE_INTERVAL)
        paths->probe_credit++;
    if (paths->frozen_for > 0)
        paths->frozen_for--;
}

uint32_t srd_paths_pick(struct srd_paths *paths, const struct srd_config *config, uint32_t size,
                        uint64_t room, bool keeps_path)
{
    uint64_t most_packets = keeps_path ? KEPT_PATH_BURST : config->burst;
    uint64_t most_bytes = srd_min(keeps_path ? UINT64_MAX : room, MAX_BURST_BYTES);
    bool burst_continues = paths->burst_packets < most_packets &&
                           paths->burst_bytes + size <= most_bytes &&
                           srd_paths_failures(paths, paths->current) == 0;

    if (!burst_continues) {
        paths->current = (uint8_t)next_path(paths, NO_PATH);
        paths->burst_packets = 0;
        paths->burst_bytes = 0;
    }
    count_packet(paths);
    paths->burst_packets++;
    paths->burst_bytes += size;
    return paths->current;
}

uint32_t srd_paths_pick_other(struct srd_paths *paths, uint32_t previous)
{
    paths->current = (uint8_t)next_path(paths, previous);
    SRD_ASSERT(paths->current != previous);
    paths->burst_packets = 1;
    paths->burst_bytes = SRD_MAX_PACKET;
    count_packet(paths);
    return paths->current;
}

uint8_t srd_paths_resume_at(const struct srd_paths *paths)
{
    struct srd_paths copy = *paths;

    return (uint8_t)probe(&copy, NO_PATH);
}
