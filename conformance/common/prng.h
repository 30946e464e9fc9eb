/* Seeded randomness that is the same on every machine (SplitMix64). */
#ifndef COMMON_PRNG_H
#define COMMON_PRNG_H

#include <stddef.h>
#include <stdint.h>

struct prng {
    uint64_t state;
};

static inline uint64_t prng_next(struct prng *prng)
{
    prng->state += UINT64_C(0x9E3779B97F4A7C15);
    uint64_t value = prng->state;

    value = (value ^ value >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    value = (value ^ value >> 27) * UINT64_C(0x94D049BB133111EB);
    return value ^ value >> 31;
}

/* In [0, 1). */
static inline double prng_fraction(struct prng *prng)
{
    return (double)(prng_next(prng) >> 11) * 0x1p-53;
}

/* Folds a value into a hash or a seed. */
static inline uint64_t prng_mix(uint64_t hash, uint64_t value)
{
    struct prng first = {hash};
    struct prng second = {prng_next(&first) ^ value};

    return prng_next(&second);
}

#endif
