/* Arithmetic on floats, which congestion control uses for its rates and averages. It needs no libm,
 * and gives the same results on every machine with IEEE 754. */
#ifndef SRD_SUPPORT_REAL_H
#define SRD_SUPPORT_REAL_H

#include "support/number.h"

static inline float srd_lower(float a, float b)
{
    return a < b ? a : b;
}

static inline float srd_higher(float a, float b)
{
    return a > b ? a : b;
}

static inline float srd_magnitude(float value)
{
    return srd_higher(value, -value);
}

static inline float srd_clamp(float value, float least, float most)
{
    return srd_lower(srd_higher(value, least), most);
}

/* One step of an exponentially weighted moving average. */
static inline float srd_toward(float average, float sample, float gain)
{
    return average + gain * (sample - average);
}

/* The square root of a value from 0 to 2^30, to 16 binary places. With -fno-math-errno, the builtin
 * is one instruction and no call to libm. */
static inline float srd_root(float value)
{
    SRD_ASSERT(value >= 0 && value <= 0x1p30F);
    return (float)(int64_t)__builtin_sqrt((double)(value * 0x1p32F)) * 0x1p-16F;
}

#endif
