/* Mutators that know what their inputs mean. Each changes `input` in place, and may take parts of
 * `other`, which may be empty. */
#ifndef FUZZ_MUTATOR_H
#define FUZZ_MUTATOR_H

#include "common/prng.h"

#include <glib.h>
#include <srdlab/iut.h>

typedef void mutator_fn(struct prng *prng, GByteArray *input, struct srdlab_bytes other);

/* The text of a scenario: steps, their order and their values. */
mutator_fn mutate_steps;

/* A file as in support/frames.h: packets, their order and their fields, under right CRCs. */
mutator_fn mutate_packets;

static inline unsigned roll(struct prng *prng, size_t sides)
{
    return sides > 0 ? (unsigned)(prng_next(prng) % sides) : 0;
}

#endif
