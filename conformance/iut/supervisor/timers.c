#include "timers.h"

#include "calls.h"
#include "clocks.h"
#include "descriptors.h"
#include "tracee.h"

#include <errno.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum timer_kind {
    TIMER_DESCRIPTOR,
    TIMER_POSIX,
    TIMER_INTERVAL,
};

struct timer {
    enum timer_kind kind;
    clockid_t clock;
    uint64_t deadline; /* NEVER while it is not armed */
    uint64_t interval;

    int eventfd; /* of a timerfd */

    /* The other kinds belong to a process, and send it a signal. */
    const struct process *process;
    int id;
    struct sigevent event;
    pid_t tid; /* with SIGEV_THREAD_ID */
    int overrun;
};

static void free_timer(void *pointer)
{
    struct timer *timer = pointer;

    if (timer->kind == TIMER_DESCRIPTOR)
        close(timer->eventfd);
    g_free(timer);
}

GPtrArray *timers_new(void)
{
    return g_ptr_array_new_with_free_func(free_timer);
}

static struct timer *add(const struct thread *thread, struct timer timer)
{
    struct timer *added = g_memdup2(&timer, sizeof timer);

    added->deadline = NEVER;
    g_ptr_array_add(thread->supervisor->timers, added);
    return added;
}

/* `number` is the descriptor or the id. NULL if there is none. */
static struct timer *find(const struct thread *thread, enum timer_kind kind, uint64_t number)
{
    const GPtrArray *timers = thread->supervisor->timers;

    for (guint i = 0; i < timers->len; i++) {
        struct timer *timer = timers->pdata[i];

        if (timer->kind != kind)
            continue;
        if (kind == TIMER_DESCRIPTOR
                ? descriptor_is(thread->process, (int)number, timer->eventfd)
                : timer->process == thread->process && timer->id == (int)number)
            return timer;
    }
    return NULL;
}

static void send_signal(const struct timer *timer)
{
    siginfo_t info = {.si_signo = timer->event.sigev_signo, .si_code = SI_TIMER};

    info.si_timerid = timer->id;
    info.si_overrun = timer->overrun;
    info.si_value = timer->event.sigev_value;
    if (timer->event.sigev_notify == SIGEV_THREAD_ID)
        syscall(SYS_rt_tgsigqueueinfo, timer->process->pid, timer->tid, info.si_signo, &info);
    else if (timer->event.sigev_notify != SIGEV_NONE)
        syscall(SYS_rt_sigqueueinfo, timer->process->pid, info.si_signo, &info);
}

static void fire(struct supervisor *supervisor, struct timer *timer)
{
    uint64_t late = supervisor->page->monotonic - timer->deadline;
    uint64_t expirations = timer->interval ? 1 + late / timer->interval : 1;

    timer->deadline = timer->interval ? timer->deadline + expirations * timer->interval : NEVER;
    timer->overrun = (int)MIN(expirations - 1, INT32_MAX);
    supervisor->progress++;
    if (timer->kind == TIMER_DESCRIPTOR) {
        eventfd_write(timer->eventfd, expirations);
    } else {
        send_signal(timer);
        supervisor->has_new_signals = true;
    }
}

void timers_run(struct supervisor *supervisor)
{
    for (guint i = 0; i < supervisor->timers->len; i++) {
        struct timer *timer = supervisor->timers->pdata[i];

        if (supervisor->has_closed_descriptors && timer->kind == TIMER_DESCRIPTOR &&
            !descriptors_hold(supervisor, timer->eventfd))
            g_ptr_array_remove_index(supervisor->timers, i--);
        else if (timer->deadline <= supervisor->page->monotonic)
            fire(supervisor, timer);
    }
    supervisor->has_closed_descriptors = false;
}

uint64_t timers_next(const struct supervisor *supervisor)
{
    uint64_t next = NEVER;

    for (guint i = 0; i < supervisor->timers->len; i++)
        next = MIN(next, ((const struct timer *)supervisor->timers->pdata[i])->deadline);
    return next;
}

void timers_drop(struct supervisor *supervisor, const struct process *process, bool is_exec)
{
    for (guint i = supervisor->timers->len; i-- > 0;) {
        const struct timer *timer = supervisor->timers->pdata[i];

        if (timer->process == process && !(is_exec && timer->kind == TIMER_INTERVAL))
            g_ptr_array_remove_index(supervisor->timers, i);
    }
    supervisor->has_closed_descriptors = true;
}

static uint64_t time_left(const struct thread *thread, const struct timer *timer)
{
    return timer->deadline == NEVER ? 0 : time_since(thread_now(thread), timer->deadline);
}

static void arm(const struct thread *thread, struct timer *timer, int64_t value, int64_t interval)
{
    timer->deadline = value ? thread_now(thread) + (uint64_t)value : NEVER;
    timer->interval = (uint64_t)interval;
}

static int64_t give_setting(const struct thread *thread, const struct timer *timer,
                            uint64_t address)
{
    if (!timer)
        return -EINVAL;
    struct itimerspec setting = {timespec_of(timer->interval),
                                 timespec_of(time_left(thread, timer))};

    return tracee_give(thread, address, &setting, sizeof setting);
}

/* timerfd_settime and timer_settime have the same arguments and the same flag. */
static int64_t set_time(const struct thread *thread, struct timer *timer)
{
    const uint64_t *args = thread->call.args;
    struct itimerspec setting;

    if (!tracee_read(thread, args[2], &setting, sizeof setting))
        return -EFAULT;
    int64_t value = clocks_from_timespec(setting.it_value);
    int64_t interval = clocks_from_timespec(setting.it_interval);
    int64_t error = value < 0 || interval < 0 ? -EINVAL : give_setting(thread, timer, args[3]);

    if (error)
        return error;
    arm(thread, timer, value, interval);
    if (value && args[1] & TIMER_ABSTIME)
        timer->deadline = clocks_to_monotonic(thread, timer->clock, (uint64_t)value);
    return 0;
}

/* timerfd */

int64_t on_timerfd_create(struct thread *thread)
{
    clockid_t clock = (clockid_t)thread->call.args[0];
    int flags = (int)thread->call.args[1];

    if (clock < 0 || !clock_exists(clock) || flags & ~(TFD_NONBLOCK | TFD_CLOEXEC))
        return -EINVAL;
    int own = eventfd(0, EFD_CLOEXEC | (flags & TFD_NONBLOCK ? EFD_NONBLOCK : 0));

    if (own < 0)
        return -errno;
    add(thread, (struct timer){TIMER_DESCRIPTOR, clock, .eventfd = own});
    return calls_give_descriptor(thread, own, flags & TFD_CLOEXEC);
}

int64_t on_timerfd_settime(struct thread *thread)
{
    struct timer *timer = find(thread, TIMER_DESCRIPTOR, thread->call.args[0]);
    eventfd_t unread;

    if (!timer)
        return CALL_PROCEEDS;
    int64_t error = set_time(thread, timer);

    if (!error && poll(&(struct pollfd){timer->eventfd, POLLIN, 0}, 1, 0) > 0)
        eventfd_read(timer->eventfd, &unread);
    return error;
}

int64_t on_timerfd_gettime(struct thread *thread)
{
    const struct timer *timer = find(thread, TIMER_DESCRIPTOR, thread->call.args[0]);

    return timer ? give_setting(thread, timer, thread->call.args[1]) : CALL_PROCEEDS;
}

/* POSIX timers */

/* The id that we know a thread by, or 0 if the process has no such thread. */
static pid_t outer_tid(const struct thread *caller, pid_t inner_tid)
{
    const GPtrArray *threads = caller->supervisor->threads;

    for (guint i = 0; i < threads->len; i++) {
        const struct thread *thread = threads->pdata[i];

        if (thread->inner_tid == inner_tid && thread->process == caller->process)
            return thread->tid;
    }
    return 0;
}

int64_t on_timer_create(struct thread *thread)
{
    const uint64_t *args = thread->call.args;
    struct timer timer = {TIMER_POSIX, (clockid_t)args[0], .process = thread->process,
                          .id = thread->process->last_timer_id++};

    timer.event = (struct sigevent){.sigev_value.sival_int = timer.id, .sigev_signo = SIGALRM};
    if (args[1] && !tracee_read(thread, args[1], &timer.event, sizeof timer.event))
        return -EFAULT;
    timer.tid = outer_tid(thread, timer.event._sigev_un._tid);
    if (!clock_exists(timer.clock) || (timer.event.sigev_notify == SIGEV_THREAD_ID && !timer.tid))
        return -EINVAL;
    if (!tracee_write(thread, args[2], &timer.id, sizeof timer.id))
        return -EFAULT;
    add(thread, timer);
    return 0;
}

int64_t on_timer_settime(struct thread *thread)
{
    struct timer *timer = find(thread, TIMER_POSIX, thread->call.args[0]);

    return timer ? set_time(thread, timer) : -EINVAL;
}

int64_t on_timer_gettime(struct thread *thread)
{
    return give_setting(thread, find(thread, TIMER_POSIX, thread->call.args[0]),
                        thread->call.args[1]);
}

int64_t on_timer_getoverrun(struct thread *thread)
{
    const struct timer *timer = find(thread, TIMER_POSIX, thread->call.args[0]);

    return timer ? timer->overrun : -EINVAL;
}

int64_t on_timer_delete(struct thread *thread)
{
    struct timer *timer = find(thread, TIMER_POSIX, thread->call.args[0]);

    return g_ptr_array_remove(thread->supervisor->timers, timer) ? 0 : -EINVAL;
}

/* The interval timer. The two that count processor time stay the kernel's. */

static struct timer *interval_timer(const struct thread *thread)
{
    struct timer *timer = find(thread, TIMER_INTERVAL, 0);

    return timer ? timer
                 : add(thread, (struct timer){TIMER_INTERVAL, .process = thread->process,
                                              .event.sigev_signo = SIGALRM});
}

static int64_t give_interval_setting(const struct thread *thread, uint64_t address)
{
    const struct timer *timer = interval_timer(thread);
    struct itimerval setting = {clocks_to_timeval(timer->interval),
                                clocks_to_timeval(time_left(thread, timer))};

    return tracee_give(thread, address, &setting, sizeof setting);
}

int64_t on_getitimer(struct thread *thread)
{
    if ((int)thread->call.args[0] != ITIMER_REAL)
        return CALL_PROCEEDS;
    return give_interval_setting(thread, thread->call.args[1]);
}

int64_t on_setitimer(struct thread *thread)
{
    const uint64_t *args = thread->call.args;
    struct itimerval setting = {0};

    if ((int)args[0] != ITIMER_REAL)
        return CALL_PROCEEDS;
    if (args[1] && !tracee_read(thread, args[1], &setting, sizeof setting))
        return -EFAULT;
    int64_t value = clocks_from_timeval(setting.it_value);
    int64_t interval = clocks_from_timeval(setting.it_interval);
    int64_t error = value < 0 || interval < 0 ? -EINVAL : give_interval_setting(thread, args[2]);

    if (!error)
        arm(thread, interval_timer(thread), value, value ? interval : 0);
    return error;
}

int64_t on_alarm(struct thread *thread)
{
    struct timer *timer = interval_timer(thread);
    uint64_t left = time_left(thread, timer);

    arm(thread, timer, (int64_t)((uint32_t)thread->call.args[0] * SECOND), 0);
    return left ? (int64_t)MAX((left + SECOND / 2) / SECOND, 1) : 0;
}
