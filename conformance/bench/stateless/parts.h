/* The parts of the stateless benchmark that need no crowd. docs/benchmarks.md describes them. */
#ifndef BENCH_STATELESS_PARTS_H
#define BENCH_STATELESS_PARTS_H

#include <stdint.h>

void measure_lease_latency(uint64_t seed);
void print_cache_model(void);

#endif
