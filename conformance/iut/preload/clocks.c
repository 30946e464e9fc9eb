/* Every clock but those of processor time, and sleeping. */
#include "preload.h"

#include <sys/time.h>
#include <time.h>

/* The calendar's time when the monotonic clock is 0. */
#define EPOCH (UINT64_C(1700000000) * NANOSECONDS)

static bool is_virtual(clockid_t clock)
{
    return link_is_on() && clock >= 0 && clock != CLOCK_PROCESS_CPUTIME_ID &&
           clock != CLOCK_THREAD_CPUTIME_ID;
}

static uint64_t origin_of(clockid_t clock)
{
    return clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE || clock == CLOCK_TAI ? EPOCH
                                                                                           : 0;
}

TAKE_OVER(int, clock_gettime, clockid_t clock, struct timespec *time)
{
    if (!is_virtual(clock))
        return REAL(clock_gettime)(clock, time);
    uint64_t now = origin_of(clock) + link_now();

    *time = (struct timespec){(time_t)(now / NANOSECONDS), (long)(now % NANOSECONDS)};
    return 0;
}

TAKE_OVER(int, gettimeofday, struct timeval *time, void *zone)
{
    struct timespec now;

    (void)zone;
    own_clock_gettime(CLOCK_REALTIME, &now);
    if (time)
        *time = (struct timeval){now.tv_sec, now.tv_nsec / 1000};
    return 0;
}

TAKE_OVER(time_t, time, time_t *seconds)
{
    struct timespec now;

    own_clock_gettime(CLOCK_REALTIME, &now);
    if (seconds)
        *seconds = now.tv_sec;
    return now.tv_sec;
}

TAKE_OVER(int, clock_nanosleep, clockid_t clock, int flags, const struct timespec *time,
          struct timespec *left)
{
    if (!is_virtual(clock))
        return REAL(clock_nanosleep)(clock, flags, time, left);
    uint64_t until = (uint64_t)time->tv_sec * NANOSECONDS + (uint64_t)time->tv_nsec;

    until = flags & TIMER_ABSTIME ? until - origin_of(clock) : until + link_now();
    while (link_now() < until && link_wait(until, false))
        continue;
    return 0;
}

TAKE_OVER(int, nanosleep, const struct timespec *time, struct timespec *left)
{
    return link_is_on() ? own_clock_nanosleep(CLOCK_MONOTONIC, 0, time, left)
                        : REAL(nanosleep)(time, left);
}

TAKE_OVER(int, usleep, unsigned microseconds)
{
    return own_nanosleep(&(struct timespec){microseconds / 1000000, microseconds % 1000000 * 1000L},
                         NULL);
}

TAKE_OVER(unsigned, sleep, unsigned seconds)
{
    struct timespec left = {0};

    own_nanosleep(&(struct timespec){.tv_sec = seconds}, &left);
    return (unsigned)left.tv_sec;
}

TAKE_OVER(int, timerfd_create, clockid_t clock, int flags)
{
    if (link_is_on())
        link_give_up("it uses a timerfd");
    return REAL(timerfd_create)(clock, flags);
}
