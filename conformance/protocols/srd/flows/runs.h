/* The PSNs that a context's ACKs have shown as accepted in their ranges. ACKs repeat most of those,
 * and this spares looking at each again. It may forget some. */
#ifndef FLOWS_RUNS_H
#define FLOWS_RUNS_H

#include "protocols/srd/codec/wire.h"

enum {
    MAX_RUNS = WIRE_MAX_RANGES,
    MAX_FRESH_RANGES = WIRE_MAX_RANGES + MAX_RUNS,
};

struct runs {
    size_t count;
    struct run {
        uint64_t first;
        uint64_t last;
    } at[MAX_RUNS]; /* ascending, and apart */
};

/* The parts of the ACK's ranges that the runs, which may be NULL, do not say already. */
size_t runs_fresh(const struct runs *runs, const struct wire_packet *ack,
                  struct wire_range fresh[MAX_FRESH_RANGES]);

/* Takes those in, and forgets what lies below the floor. */
void runs_add(struct runs *runs, const struct wire_range *fresh, size_t count, uint64_t floor);

#endif
