/* Structure-aware mutators. Each changes `input` in place, and may splice in parts of `other`,
 * which may be empty. */
#ifndef FUZZ_MUTATOR_H
#define FUZZ_MUTATOR_H

#include "common/prng.h"

#include <glib.h>
#include <srdlab/iut.h>

typedef void mutator_fn(struct prng *prng, GByteArray *input, struct srdlab_bytes other);

/* Mutates the text of a scenario: its steps, their order and their values. */
mutator_fn mutate_steps;

/* Mutates a file as in support/frames.h: its packets, their order and their fields. CRCs stay
 * valid. */
mutator_fn mutate_packets;

/* The same for a file as in support/roce_frames.h, which mutate_packets hands over to this. */
mutator_fn mutate_roce;

static inline unsigned random_below(struct prng *prng, size_t bound)
{
    return bound > 0 ? (unsigned)(prng_next(prng) % bound) : 0;
}

#endif
