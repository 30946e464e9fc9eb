/* A 64-bit hash of a message's header values and bytes, so that a monitor need not keep them. */
#ifndef MONITOR_DIGEST_H
#define MONITOR_DIGEST_H

#include "common/prng.h"

#include <isa-l/crc64.h>
#include <srdlab/iut.h>

static inline uint64_t digest_of(const uint64_t *numbers, size_t count, struct srdlab_bytes bytes)
{
    uint64_t digest = bytes.size > 0 ? crc64_ecma_refl(bytes.size, bytes.data, bytes.size) : 0;

    for (size_t i = 0; i < count; i++)
        digest = prng_mix(digest, numbers[i]);
    return digest;
}

#define DIGEST(array, bytes) digest_of(array, sizeof(array) / sizeof(uint64_t), bytes)

#endif
