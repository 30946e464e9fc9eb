/* No congestion control: a constant window, and no pacing. Benchmarks use it as a baseline. */
#ifndef SRD_CONGESTION_FIXED_WINDOW_H
#define SRD_CONGESTION_FIXED_WINDOW_H

#include "congestion/algorithm.h"

struct srd_fixed_window {
    uint32_t largest; /* The window counts packets of this size: the largest sent so far. */
};

extern const struct srd_cc_algorithm srd_fixed_window_algorithm;

#endif
