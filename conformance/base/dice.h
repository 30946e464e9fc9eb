/* Seeded randomness that is the same on every machine (SplitMix64). */
#ifndef BASE_DICE_H
#define BASE_DICE_H

#include <stddef.h>
#include <stdint.h>

struct dice {
    uint64_t state;
};

static inline uint64_t dice_next(struct dice *dice)
{
    dice->state += UINT64_C(0x9E3779B97F4A7C15);
    uint64_t value = dice->state;

    value = (value ^ value >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    value = (value ^ value >> 27) * UINT64_C(0x94D049BB133111EB);
    return value ^ value >> 31;
}

/* In [0, 1). */
static inline double dice_fraction(struct dice *dice)
{
    return (double)(dice_next(dice) >> 11) * 0x1p-53;
}

/* Folds a value into a hash or a seed. */
static inline uint64_t dice_mix(uint64_t hash, uint64_t value)
{
    struct dice first = {hash};
    struct dice second = {dice_next(&first) ^ value};

    return dice_next(&second);
}

#endif
