#include "polls.h"

#include "clocks.h"
#include "signals.h"
#include "tracee.h"
#include "waits.h"

#include <errno.h>

enum {
    MAX_DESCRIPTORS = 1 << 16,
    SELECT_SETS = 3,
    WORD_BITS = 64,
};

static uint64_t deadline_after(const struct thread *thread, uint64_t milliseconds)
{
    return (int)milliseconds < 0 ? NEVER
                                 : thread_now(thread) + (uint32_t)milliseconds * MILLISECOND;
}

static uint64_t time_left(const struct thread *thread)
{
    return time_since(thread_now(thread), thread->wait.deadline);
}

static void give_timespec_left(const struct thread *thread, uint64_t address)
{
    struct timespec rest = timespec_of(time_left(thread));

    tracee_give(thread, address, &rest, sizeof rest);
}

/* poll */

static int64_t end_poll(struct thread *thread, enum wake_cause cause)
{
    const GArray *watched = thread->watched;
    int64_t ready = 0;

    if (cause == WAKE_SIGNAL)
        return CALL_PROCEEDS;
    for (guint i = 0; i < watched->len; i++)
        ready += g_array_index(watched, struct pollfd, i).revents != 0;
    tracee_give(thread, thread->call.args[0], watched->data, watched->len * sizeof(struct pollfd));
    return ready;
}

static int64_t begin_poll(struct thread *thread, struct wait wait)
{
    uint32_t count = (uint32_t)thread->call.args[1];

    if (count > MAX_DESCRIPTORS)
        return -EINVAL;
    g_array_set_size(thread->watched, count);
    if (!tracee_read(thread, thread->call.args[0], thread->watched->data,
                     count * sizeof(struct pollfd)))
        return -EFAULT;
    wait.watches = true;
    return wait_begin(thread, wait);
}

int64_t on_poll(struct thread *thread)
{
    uint64_t deadline = deadline_after(thread, thread->call.args[2]);

    return begin_poll(thread, (struct wait){end_poll, .deadline = deadline});
}

static int64_t end_ppoll(struct thread *thread, enum wake_cause cause)
{
    give_timespec_left(thread, thread->call.args[2]);
    return end_poll(thread, cause);
}

int64_t on_ppoll(struct thread *thread)
{
    struct wait wait = {.end = end_ppoll};
    int64_t error = clocks_read_timeout(thread, thread->call.args[2], &wait.deadline);

    if (!signals_read_mask(thread, thread->call.args[3], &wait))
        return -EFAULT;
    return error ? error : begin_poll(thread, wait);
}

/* select */

static const struct {
    short asked;
    short ready;
} select_events[SELECT_SETS] = {
    {POLLIN, POLLIN | POLLHUP | POLLERR},
    {POLLOUT, POLLOUT | POLLERR},
    {POLLPRI, POLLPRI},
};

static size_t words_in_a_set(const struct thread *thread)
{
    return (MIN((uint32_t)thread->call.args[0], MAX_DESCRIPTORS) + WORD_BITS - 1) / WORD_BITS;
}

static int64_t give_set(const struct thread *thread, unsigned which)
{
    size_t words = words_in_a_set(thread);
    g_autofree uint64_t *set = g_new0(uint64_t, words);
    int64_t ready = 0;

    for (guint i = 0; i < thread->watched->len; i++) {
        const struct pollfd *one = &g_array_index(thread->watched, struct pollfd, i);

        if (one->events == select_events[which].asked &&
            one->revents & select_events[which].ready) {
            set[one->fd / WORD_BITS] |= UINT64_C(1) << one->fd % WORD_BITS;
            ready++;
        }
    }
    tracee_give(thread, thread->call.args[1 + which], set, words * sizeof *set);
    return ready;
}

static int64_t give_sets(struct thread *thread, enum wake_cause cause)
{
    int64_t ready = 0;

    if (cause == WAKE_SIGNAL)
        return CALL_PROCEEDS;
    for (guint i = 0; i < thread->watched->len; i++) {
        if (g_array_index(thread->watched, struct pollfd, i).revents & POLLNVAL)
            return -EBADF;
    }
    for (unsigned which = 0; which < SELECT_SETS; which++)
        ready += give_set(thread, which);
    return ready;
}

static bool watch_set(struct thread *thread, unsigned which)
{
    size_t words = words_in_a_set(thread);
    g_autofree uint64_t *set = g_new0(uint64_t, words);
    uint64_t address = thread->call.args[1 + which];
    int count = address ? MIN((int)thread->call.args[0], MAX_DESCRIPTORS) : 0;

    if (address && !tracee_read(thread, address, set, words * sizeof *set))
        return false;
    for (int number = 0; number < count; number++) {
        struct pollfd one = {number, select_events[which].asked, 0};

        if (set[number / WORD_BITS] >> number % WORD_BITS & 1)
            g_array_append_val(thread->watched, one);
    }
    return true;
}

static int64_t begin_select(struct thread *thread, struct wait wait)
{
    if ((int)thread->call.args[0] < 0)
        return -EINVAL;
    g_array_set_size(thread->watched, 0);
    for (unsigned which = 0; which < SELECT_SETS; which++) {
        if (!watch_set(thread, which))
            return -EFAULT;
    }
    wait.watches = true;
    return wait_begin(thread, wait);
}

static int64_t end_select(struct thread *thread, enum wake_cause cause)
{
    struct timeval rest = clocks_to_timeval(time_left(thread));

    tracee_give(thread, thread->call.args[4], &rest, sizeof rest);
    return give_sets(thread, cause);
}

int64_t on_select(struct thread *thread)
{
    const int64_t microseconds = SECOND / MICROSECOND;
    uint64_t address = thread->call.args[4];
    struct timeval timeout = {0};

    if (address && !tracee_read(thread, address, &timeout, sizeof timeout))
        return -EFAULT;
    /* Unlike other calls, it takes more than a second of microseconds. */
    int64_t time = clocks_from_timeval(
        (struct timeval){MIN(timeout.tv_sec, INT32_MAX) + timeout.tv_usec / microseconds,
                         timeout.tv_usec % microseconds});
    uint64_t deadline = address ? thread_now(thread) + (uint64_t)time : NEVER;

    return time < 0 ? time : begin_select(thread, (struct wait){end_select, .deadline = deadline});
}

static int64_t end_pselect(struct thread *thread, enum wake_cause cause)
{
    give_timespec_left(thread, thread->call.args[4]);
    return give_sets(thread, cause);
}

int64_t on_pselect(struct thread *thread)
{
    struct wait wait = {.end = end_pselect};
    int64_t error = clocks_read_timeout(thread, thread->call.args[4], &wait.deadline);
    uint64_t mask = 0; /* the last argument points to its address and its size */

    if (thread->call.args[5] && !tracee_read(thread, thread->call.args[5], &mask, sizeof mask))
        return -EFAULT;
    if (!signals_read_mask(thread, mask, &wait))
        return -EFAULT;
    return error ? error : begin_select(thread, wait);
}

/* epoll. Its descriptor is readable while it has events, and the kernel then hands them out. */

static int64_t end_epoll(struct thread *thread, enum wake_cause cause)
{
    (void)thread;
    return cause == WAKE_TIMEOUT ? 0 : CALL_PROCEEDS;
}

static int64_t begin_epoll(struct thread *thread, uint64_t deadline, uint64_t mask)
{
    struct wait wait = {end_epoll, deadline, .watches = true};
    struct pollfd set = {(int)thread->call.args[0], POLLIN, 0};

    if (set.fd < 0 || (int)thread->call.args[2] <= 0 || !signals_read_mask(thread, mask, &wait))
        return CALL_PROCEEDS;
    g_array_set_size(thread->watched, 0);
    g_array_append_val(thread->watched, set);
    return wait_begin(thread, wait);
}

int64_t on_epoll_wait(struct thread *thread)
{
    return begin_epoll(thread, deadline_after(thread, thread->call.args[3]), 0);
}

int64_t on_epoll_pwait(struct thread *thread)
{
    return begin_epoll(thread, deadline_after(thread, thread->call.args[3]), thread->call.args[4]);
}

int64_t on_epoll_pwait2(struct thread *thread)
{
    uint64_t deadline;
    int64_t error = clocks_read_timeout(thread, thread->call.args[3], &deadline);

    return error ? error : begin_epoll(thread, deadline, thread->call.args[4]);
}
