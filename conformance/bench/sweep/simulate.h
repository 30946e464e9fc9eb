/* Runs libsrd on one network of the sweep, and measures the 200 turns that start 400 after the
 * last change. Every context starts cold, and every sender always has work. */
#ifndef BENCH_SWEEP_SIMULATE_H
#define BENCH_SWEEP_SIMULATE_H

#include "network.h"

#include <srd/srd.h>

struct sweep_result {
    uint64_t failed_wrs; /* In the whole run. */
    double used;         /* The part of the bottleneck's time that carried new messages. */
    double resent;       /* The part of the data packets that were retransmissions. */
    double fairness;     /* Jain's index of the senders' bytes. */
    double used_by_reno; /* Like `used`, which does not include it. */
};

/* With `beside_reno`, a Reno flow with packets of the same size shares the links from the start. */
struct sweep_result sweep_simulate(const struct sweep_network *network, struct srd_config config,
                                   bool beside_reno);

#endif
