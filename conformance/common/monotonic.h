/* The monotonic clock of this machine, in nanoseconds. */
#ifndef COMMON_MONOTONIC_H
#define COMMON_MONOTONIC_H

#include <stddef.h>
#include <stdint.h>

enum {
    MONOTONIC_MAX_DESCRIPTORS = 64,
};

uint64_t monotonic_now(void);

/* Converts a packet's timestamp, which is on CLOCK_REALTIME, to the monotonic clock. */
uint64_t monotonic_from_timestamp(uint64_t seconds, uint64_t nanoseconds);

/* Waits until a descriptor is readable or that time comes. Returns a bit for each readable one. */
uint64_t monotonic_wait(const int *descriptors, size_t count, uint64_t until);

#endif
