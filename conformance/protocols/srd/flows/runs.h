/* The PSNs that a context's ACKs have shown as accepted in their ranges. ACKs repeat most of those,
 * and this saves looking at each again.
 * It may forget some. */
#ifndef FLOWS_RUNS_H
#define FLOWS_RUNS_H

#include "protocols/srd/codec/wire.h"

enum {
    MAX_RUNS = WIRE_MAX_RANGES,
    MAX_NEW_RANGES = WIRE_MAX_RANGES + MAX_RUNS,
};

struct runs {
    size_t count;
    struct run {
        uint64_t first;
        uint64_t last;
    } at[MAX_RUNS]; /* ascending, and apart */
};

/* The parts of the ACK's ranges that are not in the runs, which may be NULL. Returns their
 * number. */
size_t runs_new_ranges(const struct runs *runs, const struct wire_packet *ack,
                       struct wire_range new_ranges[MAX_NEW_RANGES]);

/* Adds the accepted ones among those, and forgets what lies below the floor. */
void runs_add(struct runs *runs, const struct wire_range *new_ranges, size_t count, uint64_t floor);

#endif
