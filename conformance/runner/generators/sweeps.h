/* Generators of scenarios. A sweep covers a space, such as every bit of a header or every event in
 * every state, and leaves the checks to the monitor. docs/sweeps.md describes them. */
#ifndef GENERATORS_SWEEPS_H
#define GENERATORS_SWEEPS_H

#include "runner/generators/writer/draft.h"
#include "runner/generators/writer/sweep.h"

/* NULL past the last. */
const struct sweep *sweep_at(unsigned index);

/* The text has a `seed` statement, so it runs the same under any name. */
struct draft *sweep_generate(const struct sweep *sweep, const struct generator_target *target,
                             uint64_t seed);

/* A short scenario for `explore`: a random network, or a few cases of a random sweep. */
struct draft *sweep_sample(const struct generator_target *target, uint64_t seed);

#endif
