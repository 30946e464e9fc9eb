/* The memory that the supervisor shares with every process of a program: a vDSO, and after it a
 * page with the clock that the vDSO reads. So reading the clock costs no system call. */
#ifndef VDSO_SHARED_PAGE_H
#define VDSO_SHARED_PAGE_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* In October 2025, and a multiple of 2^32 ticks of 10 ms. */
#define CALENDAR_OFFSET ((UINT64_C(41) << 32) * 10000000)

enum {
    SHARED_PAGE_AT = 0x2000, /* vdso.lds has it too */
    CLOCK_RETIRED = 10,      /* the one number up to CLOCK_TAI that names no clock */
    /* A byte of padding in the ELF header, by which the shim knows our vDSO from the kernel's. */
    VDSO_MARK_AT = 15,
    VDSO_MARK = 'S',
    SHIM_MARK = 0x53524421, /* in the upper half of a descriptor, which the kernel ignores */
};

struct shared_page {
    uint64_t monotonic;
    uint64_t started_at;
    int64_t reads_left; /* at 0 the vDSO asks the supervisor, since the thread may be spinning */
    int64_t passes;     /* see passes.h */
    bool has_transferred;
};

/* Negative numbers name the processor time of some process or thread. */
static inline bool clock_exists(clockid_t clock)
{
    return clock <= CLOCK_TAI && clock != CLOCK_RETIRED;
}

/* What to add to the monotonic clock, modulo 2^64, to read that one. A program's processor time is
 * all the time since it started. */
static inline uint64_t clock_offset(const volatile struct shared_page *page, clockid_t clock)
{
    if (clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID)
        return -page->started_at;
    if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE ||
        clock == CLOCK_REALTIME_ALARM || clock == CLOCK_TAI)
        return CALENDAR_OFFSET;
    return 0;
}

static inline struct timespec timespec_of(uint64_t time)
{
    const uint64_t second = 1000000000;

    return (struct timespec){(time_t)(time / second), (long)(time % second)};
}

#endif
