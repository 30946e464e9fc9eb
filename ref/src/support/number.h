/* Small arithmetic that several modules share. */
#ifndef SRD_SUPPORT_NUMBER_H
#define SRD_SUPPORT_NUMBER_H

#include "support/assert.h"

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
    SRD_ASSERT(index < 64);
    return UINT64_C(1) << index;
}

/* The index of the lowest bit that is set. */
static inline unsigned srd_lowest_bit(uint64_t bits)
{
    SRD_ASSERT(bits != 0);
    return (unsigned)__builtin_ctzll(bits);
}

/* The index of the highest bit that is set. */
static inline unsigned srd_highest_bit(uint64_t bits)
{
    SRD_ASSERT(bits != 0);
    return 63 - (unsigned)__builtin_clzll(bits);
}

/* Truncated binary exponential backoff: value * 2^times, but no more than `ceiling`. */
static inline uint64_t srd_backoff(uint64_t value, uint64_t times, uint64_t ceiling)
{
    return times >= 64 || value > ceiling >> times ? ceiling : value << times;
}

/* The integer square root, rounded down. It finds one bit at a time, from the highest. */
static inline uint64_t srd_square_root(uint64_t value)
{
    uint64_t root = 0;

    for (uint64_t bit = srd_bit(srd_highest_bit(value | 1) / 2); bit > 0; bit /= 2) {
        if ((root + bit) * (root + bit) <= value)
            root += bit;
    }
    return root;
}

/* A xorshift-multiply hash, which spreads every bit of `value` over the whole result. The
 * multiplier is 2^64 divided by the golden ratio, as in Fibonacci hashing. */
static inline uint64_t srd_mix(uint64_t value)
{
    const uint64_t odd = UINT64_C(0x9E3779B97F4A7C15);

    value = (value ^ value >> 32) * odd;
    value = (value ^ value >> 29) * odd;
    return value ^ value >> 32;
}

/* A pseudo-random number below `bound`. The generator hashes a counter, as SplitMix does. It is
 * predictable, so nonces, tokens and keys come from srd_env.random instead. */
static inline uint32_t srd_prng_below(uint64_t *prng, uint32_t bound)
{
    SRD_ASSERT(bound > 0);
    *prng += 1;
    return (uint32_t)(srd_mix(*prng) % bound);
}

#endif
