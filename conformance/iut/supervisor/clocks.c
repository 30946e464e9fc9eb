#include "clocks.h"

#include "common/program.h"
#include "tracee.h"
#include "waits.h"

#include <errno.h>
#include <string.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/times.h>
#include <unistd.h>

#define LONGEST_SECONDS (INT64_MAX / (int64_t)SECOND - 1)

bool clocks_open(struct supervisor *supervisor, uint64_t reading, GError **error)
{
    g_autofree char *path = program_installed(INSTALLED_LIBRARIES, "srdlab-vdso.so");
    g_autofree char *image = NULL;
    g_autoptr(GError) cause = NULL;
    gsize size;

    if (!g_file_get_contents(path, &image, &size, &cause))
        return fail(error, "%s", cause->message);
    int id = shmget(IPC_PRIVATE, SHARED_PAGE_AT + sizeof(struct shared_page), S_IRWXU);
    uint8_t *memory = shmat(id, NULL, 0);

    if (id < 0 || (intptr_t)memory == -1)
        return fail_as(error, ERROR_UNSUPPORTED, "there is no System V shared memory");
    /* Linux lets processes attach it even so, and frees it however we end. */
    shmctl(id, IPC_RMID, NULL);
    memcpy(memory, image, MIN(size, SHARED_PAGE_AT));
    memory[VDSO_MARK_AT] = VDSO_MARK;
    supervisor->shared_memory = id;
    supervisor->vdso = memory;
    supervisor->page = (struct shared_page *)(memory + SHARED_PAGE_AT);
    *supervisor->page = (struct shared_page){reading, reading, .reads_left = CLOCK_READS_IN_A_SPIN};
    return true;
}

void clocks_close(struct supervisor *supervisor)
{
    if (supervisor->vdso)
        shmdt(supervisor->vdso);
}

int64_t clocks_from_timespec(struct timespec time)
{
    if (time.tv_sec < 0 || (uint64_t)time.tv_nsec >= SECOND)
        return -EINVAL;
    return MIN(time.tv_sec, LONGEST_SECONDS) * (int64_t)SECOND + time.tv_nsec;
}

int64_t clocks_from_timeval(struct timeval time)
{
    if ((uint64_t)time.tv_usec >= SECOND / MICROSECOND)
        return -EINVAL;
    return clocks_from_timespec(
        (struct timespec){time.tv_sec, time.tv_usec * (int64_t)MICROSECOND});
}

struct timeval clocks_to_timeval(uint64_t time)
{
    return (struct timeval){(time_t)(time / SECOND), (suseconds_t)(time % SECOND / MICROSECOND)};
}

static uint64_t reading_of(const struct thread *thread, clockid_t clock)
{
    return thread_now(thread) + clock_offset(thread->supervisor->page, clock);
}

uint64_t clocks_to_monotonic(const struct thread *thread, clockid_t clock, uint64_t time)
{
    uint64_t now = reading_of(thread, clock);

    if (time >= now)
        return thread_now(thread) + (time - now);
    return time_since(now - time, thread_now(thread));
}

static int64_t read_timespec(const struct thread *thread, uint64_t address)
{
    struct timespec time;

    return tracee_read(thread, address, &time, sizeof time) ? clocks_from_timespec(time) : -EFAULT;
}

int64_t clocks_read_timeout(const struct thread *thread, uint64_t address, uint64_t *deadline)
{
    int64_t time = address ? read_timespec(thread, address) : 0;

    *deadline = address ? thread_now(thread) + (uint64_t)time : NEVER;
    return MIN(time, 0);
}

int64_t clocks_read_deadline(const struct thread *thread, uint64_t address, clockid_t clock,
                             uint64_t *deadline)
{
    int64_t time = address ? read_timespec(thread, address) : 0;

    *deadline = address ? clocks_to_monotonic(thread, clock, (uint64_t)time) : NEVER;
    return MIN(time, 0);
}

/* Gives a reading, unless the thread has had its fill of them. */
static int64_t give_reading(struct thread *thread, uint64_t address, const void *bytes, size_t size,
                            int64_t result)
{
    volatile struct shared_page *page = thread->supervisor->page;

    if (page->reads_left <= 0)
        return wait_out_spin(thread);
    page->reads_left -= READS_FOR_A_TRAP;
    return tracee_give(thread, address, bytes, size) == 0 ? result : -EFAULT;
}

int64_t on_clock_gettime(struct thread *thread)
{
    clockid_t clock = (clockid_t)thread->call.args[0];
    struct timespec now = timespec_of(reading_of(thread, clock));

    if (!clock_exists(clock) || thread->call.args[1] == 0)
        return CALL_PROCEEDS;
    return give_reading(thread, thread->call.args[1], &now, sizeof now, 0);
}

int64_t on_gettimeofday(struct thread *thread)
{
    struct timeval now = clocks_to_timeval(reading_of(thread, CLOCK_REALTIME));

    tracee_give(thread, thread->call.args[1], &(struct timezone){0}, sizeof(struct timezone));
    return give_reading(thread, thread->call.args[0], &now, sizeof now, 0);
}

int64_t on_time(struct thread *thread)
{
    time_t now = (time_t)(reading_of(thread, CLOCK_REALTIME) / SECOND);

    return give_reading(thread, thread->call.args[0], &now, sizeof now, now);
}

int64_t on_times(struct thread *thread)
{
    uint64_t tick = SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    struct tms used = {.tms_utime = (clock_t)(reading_of(thread, CLOCK_PROCESS_CPUTIME_ID) / tick)};

    return give_reading(thread, thread->call.args[0], &used, sizeof used,
                        (int64_t)(thread_now(thread) / tick));
}

static int64_t end_sleep(struct thread *thread, enum wake_cause cause, uint64_t rest_address)
{
    struct timespec rest = timespec_of(time_since(thread_now(thread), thread->wait.deadline));

    if (cause != WAKE_SIGNAL)
        return 0;
    tracee_give(thread, rest_address, &rest, sizeof rest);
    return -EINTR;
}

static int64_t end_nanosleep(struct thread *thread, enum wake_cause cause)
{
    return end_sleep(thread, cause, thread->call.args[1]);
}

int64_t on_nanosleep(struct thread *thread)
{
    struct wait wait = {.end = end_nanosleep};
    uint64_t time = thread->call.args[0];
    int64_t error = time ? clocks_read_timeout(thread, time, &wait.deadline) : -EFAULT;

    return error ? error : wait_begin(thread, wait);
}

static int64_t end_clock_nanosleep(struct thread *thread, enum wake_cause cause)
{
    return end_sleep(thread, cause,
                     thread->call.args[1] & TIMER_ABSTIME ? 0 : thread->call.args[3]);
}

int64_t on_clock_nanosleep(struct thread *thread)
{
    struct wait wait = {.end = end_clock_nanosleep};
    clockid_t clock = (clockid_t)thread->call.args[0];
    uint64_t time = thread->call.args[2];

    if (!clock_exists(clock) || time == 0)
        return CALL_PROCEEDS;
    int64_t error = thread->call.args[1] & TIMER_ABSTIME
                        ? clocks_read_deadline(thread, time, clock, &wait.deadline)
                        : clocks_read_timeout(thread, time, &wait.deadline);

    return error ? error : wait_begin(thread, wait);
}
