/* The two parts of the tunnel's benchmark. docs/benchmarks.md describes them. */
#ifndef BENCH_TUNNEL_PARTS_H
#define BENCH_TUNNEL_PARTS_H

#include <stdint.h>

/* It needs a kernel that has netem. */
void measure_on_netem(uint64_t seed);

void measure_direct(void);

#endif
