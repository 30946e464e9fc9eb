/* A context's round-trip time without a queue: the least that it has seen.
 *
 * A route that grows longer looks like a queue of other senders, and the limit falls. To tell them
 * apart, a sender whose limit has stayed far below its peak tries the longer time as its baseline,
 * and starts again. On a longer route it regains its peak; in a queue, delay grows first.
 *
 * A context that opens into a standing queue takes that for part of its route. It gets more than
 * its share until the queue next empties. */
#ifndef SRD_BASELINE_H
#define SRD_BASELINE_H

#include <srd/srd.h>

struct srd_baseline {
    srd_time rtt;    /* SRD_NEVER before the first sample */
    srd_time former; /* 0 unless `rtt` is on trial */
    uint32_t peak;   /* the largest limit that brought no long queue, in packets */
    uint32_t low_rounds;
};

/* Takes that time for the baseline, and forgets all else. */
void srd_baseline_reset(struct srd_baseline *baseline, srd_time rtt);

/* The smoothed time and not a sample, or jitter would pass for a queue. */
void srd_baseline_observe(struct srd_baseline *baseline, srd_time smoothed);

/* How a round went. */
struct srd_outcome {
    uint32_t packets; /* the limit */
    srd_time smoothed;
    bool was_calm;
    bool is_starting;
};

/* Gives true if a trial begins, for which the sender has to start again. */
bool srd_baseline_review(struct srd_baseline *baseline, struct srd_outcome round);

#endif
