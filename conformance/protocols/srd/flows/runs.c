#include "runs.h"

#include <string.h>

size_t runs_new_ranges(const struct runs *runs, const struct wire_packet *ack,
                       struct wire_range new_ranges[MAX_NEW_RANGES])
{
    size_t known = runs ? runs->count : 0;
    size_t count = 0;
    size_t next = 0;

    for (size_t i = 0; i < wire_range_count(ack); i++) {
        struct wire_range range = wire_range_at(ack, i);

        for (; range.verdict == WIRE_ACCEPTED && next < known; next++) {
            struct run run = runs->at[next];

            if (run.first > range.last)
                break;
            if (run.first > range.first)
                new_ranges[count++] =
                    (struct wire_range){range.first, run.first - 1, WIRE_ACCEPTED};
            range.first = MAX(range.first, run.last + 1);
            if (run.last >= range.last)
                break;
        }
        if (range.first <= range.last)
            new_ranges[count++] = range;
    }
    return count;
}

static void append(struct runs *runs, struct run run, uint64_t floor)
{
    if (runs->count > 0 && runs->at[runs->count - 1].last + 1 == run.first)
        runs->at[runs->count - 1].last = run.last;
    else if (run.last >= floor && runs->count < MAX_RUNS)
        runs->at[runs->count++] = run;
}

void runs_add(struct runs *runs, const struct wire_range *new_ranges, size_t count, uint64_t floor)
{
    struct run old[MAX_RUNS];
    size_t old_count = runs->count;
    size_t next = 0;

    memcpy(old, runs->at, old_count * sizeof *old);
    runs->count = 0;
    for (const struct wire_range *range = new_ranges; range < new_ranges + count; range++) {
        for (; next < old_count && old[next].first < range->first; next++)
            append(runs, old[next], floor);
        if (range->verdict == WIRE_ACCEPTED)
            append(runs, (struct run){range->first, range->last}, floor);
    }
    for (; next < old_count; next++)
        append(runs, old[next], floor);
}
