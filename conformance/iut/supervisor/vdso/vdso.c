/* Takes the place of the kernel's vDSO. It has no C library, and nothing relocates it. */
#include "shared_page.h"

#include <sys/syscall.h>
#include <sys/time.h>

#ifdef __x86_64__
#define EXPORT(name) __asm__("__vdso_" #name)
#else
#define EXPORT(name) __asm__("__kernel_" #name)
#endif

extern volatile struct shared_page page __attribute__((visibility("hidden")));

int own_clock_gettime(clockid_t clock, struct timespec *time) EXPORT(clock_gettime);
int own_gettimeofday(struct timeval *time, struct timezone *zone) EXPORT(gettimeofday);
time_t own_time(time_t *seconds) EXPORT(time);

static int ask_supervisor(clockid_t clock, struct timespec *time)
{
#ifdef __x86_64__
    long result = SYS_clock_gettime;

    __asm__ volatile("syscall" : "+a"(result) : "D"(clock), "S"(time) : "rcx", "r11", "memory");
#else
    register long number __asm__("x8") = SYS_clock_gettime;
    register long result __asm__("x0") = clock;
    register struct timespec *second __asm__("x1") = time;

    __asm__ volatile("svc 0" : "+r"(result) : "r"(number), "r"(second) : "memory");
#endif
    return (int)result;
}

static int read_clock(clockid_t clock, struct timespec *time)
{
    if (!clock_exists(clock) || page.reads_left <= 0)
        return ask_supervisor(clock, time);
    page.reads_left--;
    *time = timespec_of(page.monotonic + clock_offset(&page, clock));
    return 0;
}

int own_clock_gettime(clockid_t clock, struct timespec *time)
{
    return read_clock(clock, time);
}

int own_gettimeofday(struct timeval *time, struct timezone *zone)
{
    struct timespec now = {0};

    read_clock(CLOCK_REALTIME, &now);
    if (time)
        *time = (struct timeval){now.tv_sec, now.tv_nsec / 1000};
    if (zone)
        *zone = (struct timezone){0};
    return 0;
}

time_t own_time(time_t *seconds)
{
    struct timespec now = {0};

    read_clock(CLOCK_REALTIME, &now);
    if (seconds)
        *seconds = now.tv_sec;
    return now.tv_sec;
}
