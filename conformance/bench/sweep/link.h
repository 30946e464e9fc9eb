/* One direction of a store-and-forward link with a drop-tail queue. A FIFO knows at once when a
 * packet will leave it, so the sweep needs no events inside a chain of links. */
#ifndef BENCH_SWEEP_LINK_H
#define BENCH_SWEEP_LINK_H

#include "common/units.h"

struct sweep_link {
    double byte_time;   /* In nanoseconds. */
    unsigned limit;     /* The packets that it holds, with the one that is being sent. */
    unsigned oldest;    /* An index into `departures`. */
    double idle_at;     /* When the last packet will have left. */
    double *departures; /* A ring of the times at which the last `limit` packets leave. */
};

void sweep_link_init(struct sweep_link *link, double bits_per_second, unsigned limit);
void sweep_link_clear(struct sweep_link *link);

/* Moves `time` from a frame's arrival to its departure, or returns false if the queue is full.
 * Frames must be offered in the order of their arrival. */
bool sweep_link_cross(struct sweep_link *link, size_t bytes, double *time);

#endif
