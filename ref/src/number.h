/* Small arithmetic that several modules share. */
#ifndef SRD_NUMBER_H
#define SRD_NUMBER_H

#include <stdint.h>

static inline uint64_t srd_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t srd_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t srd_bit(uint64_t index)
{
    return UINT64_C(1) << index;
}

/* `bits` is not zero. */
static inline unsigned srd_lowest_bit(uint64_t bits)
{
    return (unsigned)__builtin_ctzll(bits);
}

/* `bits` is not zero. */
static inline unsigned srd_highest_bit(uint64_t bits)
{
    return 63 - (unsigned)__builtin_clzll(bits);
}

/* value * 2^times, but no more than `ceiling`. */
static inline uint64_t srd_doubled(uint64_t value, uint64_t times, uint64_t ceiling)
{
    return times >= 64 || value > ceiling >> times ? ceiling : value << times;
}

/* Rounded down. */
static inline uint64_t srd_square_root(uint64_t value)
{
    uint64_t root = 0;

    for (uint64_t bit = srd_bit(srd_highest_bit(value | 1) / 2); bit > 0; bit /= 2) {
        if ((root + bit) * (root + bit) <= value)
            root += bit;
    }
    return root;
}

/* Spreads every bit of `value` over the whole result. */
static inline uint64_t srd_mix(uint64_t value)
{
    const uint64_t odd = UINT64_C(0x9E3779B97F4A7C15);

    value = (value ^ value >> 32) * odd;
    value = (value ^ value >> 29) * odd;
    return value ^ value >> 32;
}

/* A cheap sequence for choices that need not be secret. */
static inline uint32_t srd_roll(uint64_t *dice, uint32_t sides)
{
    *dice += 1;
    return (uint32_t)(srd_mix(*dice) % sides);
}

#endif
