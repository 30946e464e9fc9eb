/* The part of the `harness` benchmark that times the service profile in each runtime. */
#ifndef PROGRAMS_RUNTIMES_H
#define PROGRAMS_RUNTIMES_H

#include <stdint.h>

/* Measures the runtime of that name, or all that are built if it is NULL. */
void runtimes_measure(const char *name, uint64_t seed);

#endif
