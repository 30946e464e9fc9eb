#include "monotonic.h"

#include "units.h"

#include <poll.h>
#include <time.h>

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now;

    (void)clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

uint64_t monotonic_now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

uint64_t monotonic_from_timestamp(uint64_t seconds, uint64_t nanoseconds)
{
    uint64_t age = time_since(seconds * SECOND + nanoseconds, read_clock(CLOCK_REALTIME));

    return time_since(age, monotonic_now());
}

uint64_t monotonic_wait(const int *descriptors, size_t count, uint64_t until)
{
    uint64_t wait = time_since(monotonic_now(), until);
    struct timespec limit = {(time_t)(wait / SECOND), (long)(wait % SECOND)};
    struct pollfd watch[MONOTONIC_MAX_DESCRIPTORS];
    uint64_t ready = 0;

    for (size_t i = 0; i < count; i++)
        watch[i] = (struct pollfd){descriptors[i], POLLIN, 0};
    ppoll(watch, count, &limit, NULL);
    for (size_t i = 0; i < count; i++)
        ready |= (uint64_t)(watch[i].revents != 0) << i;
    return ready;
}
