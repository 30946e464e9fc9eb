/* Runs the program's threads one at a time, in turn, each until it waits. */
#include "calls.h"
#include "descriptors.h"
#include "futexes.h"
#include "lifecycle.h"
#include "link.h"
#include "passes.h"
#include "signals.h"
#include "timers.h"
#include "tracee.h"
#include "waits.h"

#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* In real time: how long the running thread may be silent before we look at what it does. A short
 * timeout costs the kernel more than the rest of a switch, so it is kept for known cases. */
#define USUAL_PATIENCE (10 * MILLISECOND)
#define SHORT_PATIENCE (100 * MICROSECOND)

enum {
    /* A thread that computes for so many ticks of 10 ms may be spinning on memory that another is
     * to change. After it has done so a few times, it is taken to. */
    LONG_COMPUTATION_TICKS = 25,
    LONG_COMPUTATIONS_OF_A_SPINNER = 3,
    OWN_WATCHES = 2,
};

/* Choosing a thread */

static void finish_call(struct thread *thread, int64_t result)
{
    struct supervisor *supervisor = thread->supervisor;

    if (result == CALL_WAITS) {
        thread->state = THREAD_WAITING;
        thread->reads_the_clock = supervisor->page->reads_left < CLOCK_READS_IN_A_SPIN;
        supervisor->current = NULL;
        return;
    }
    thread->state = THREAD_RUNNING;
    if (thread->on_return)
        lifecycle_stop_on_return(thread);
    calls_answer(supervisor, &thread->call, result);
}

static void take_call(struct supervisor *supervisor)
{
    struct call call;
    pid_t tid = calls_receive(supervisor, &call);
    struct thread *thread = lifecycle_find(supervisor, tid);

    if (!thread) {
        /* It was made with CLONE_UNTRACED, as a leak checker's is. */
        if (tid != 0)
            calls_answer(supervisor, &call, CALL_PROCEEDS);
        return;
    }
    thread->call = call;
    thread->state = THREAD_CALLING;
    if (thread == supervisor->current)
        finish_call(thread, calls_handle(thread));
}

static void give_turn(struct supervisor *supervisor, guint index)
{
    supervisor->turn = index;
    supervisor->current = supervisor->threads->pdata[index];
}

static void end_wait(struct thread *thread, enum wake_cause cause)
{
    struct supervisor *supervisor = thread->supervisor;

    if (thread->wait.has_slept || thread->wait.is_spin)
        supervisor->page->reads_left = CLOCK_READS_IN_A_SPIN;
    if (thread->wait.has_slept && !thread->wait.is_spin) {
        supervisor->progress++;
        thread->has_spun = false;
        passes_renew(supervisor);
    }
    thread->is_signalled = false;
    finish_call(thread, thread->wait.end(thread, cause));
}

static bool is_over(struct thread *thread, enum wake_cause *cause)
{
    struct wait *wait = &thread->wait;

    *cause = WAKE_READY;
    if (wait->is_woken || (wait->watches && descriptors_poll(thread) > 0) ||
        (wait->is_spin && thread->progress != thread->supervisor->progress))
        return true;
    *cause = WAKE_TIMEOUT;
    if (wait->deadline <= thread_now(thread))
        return true;
    wait->has_slept = true;
    return false;
}

static bool is_asleep(const struct thread *thread, char state)
{
    bool has_left_alone = state == 'Z' && thread->is_exiting && thread->process->threads > 1 &&
                          thread->tid == thread->process->pid;

    return state == 'S' || (state == 'D' && thread->vfork_child) || has_left_alone;
}

/* For a thread that was blocked in the kernel. It may have woken, and sleep in a call for us. */
static bool is_still_blocked(struct thread *thread)
{
    struct supervisor *supervisor = thread->supervisor;
    struct pollfd calls = {supervisor->sandbox.notifications, POLLIN, 0};

    if (!is_asleep(thread, tracee_activity(thread->tid).state))
        return false;
    while (poll(&calls, 1, 0) > 0 && calls.revents & POLLIN)
        take_call(supervisor);
    return thread->state != THREAD_CALLING;
}

/* These give a thread its turn, if it can run. */

static bool try_thread(struct supervisor *supervisor, guint index)
{
    struct thread *thread = supervisor->threads->pdata[index];
    enum wake_cause cause;

    if (thread->state == THREAD_WAITING && is_over(thread, &cause)) {
        give_turn(supervisor, index);
        end_wait(thread, cause);
    } else if (thread->state == THREAD_CALLING) {
        give_turn(supervisor, index);
        finish_call(thread, calls_handle(thread));
    } else if (thread->state == THREAD_STOPPED) {
        give_turn(supervisor, index);
        lifecycle_resume(thread);
    } else {
        return false;
    }
    return true;
}

/* One that the kernel has woken is running already, so nothing else is looked at until it rests. */
static bool try_blocked_threads(struct supervisor *supervisor)
{
    for (guint i = 0; i < supervisor->threads->len; i++) {
        struct thread *thread = supervisor->threads->pdata[i];

        if (thread->state != THREAD_BLOCKED || is_still_blocked(thread))
            continue;
        if (try_thread(supervisor, i))
            return true;
        give_turn(supervisor, i);
        thread->state = THREAD_RUNNING;
        lifecycle_collect(supervisor);
        return true;
    }
    return false;
}

static void look_for_signals(struct supervisor *supervisor)
{
    supervisor->has_new_signals = false;
    signals_find(supervisor);
    for (guint i = 0; i < supervisor->threads->len; i++) {
        struct thread *thread = supervisor->threads->pdata[i];

        if (thread->state == THREAD_DORMANT && !is_still_blocked(thread) &&
            thread->state != THREAD_CALLING)
            thread->state = THREAD_BLOCKED;
    }
}

/* Oldest first, as the kernel offers a process's signal to its first thread first. */
static bool try_signalled_threads(struct supervisor *supervisor)
{
    for (guint i = 0; i < supervisor->threads->len; i++) {
        struct thread *thread = supervisor->threads->pdata[i];

        if (thread->is_signalled && thread->state == THREAD_WAITING && !thread->wait.is_woken &&
            signals_end_wait(thread)) {
            give_turn(supervisor, i);
            end_wait(thread, WAKE_SIGNAL);
            return true;
        }
        thread->is_signalled = false;
    }
    return false;
}

/* A dormant thread may have been woken just after the last look at it, and have stopped for us. */
static bool collect_dormant_threads(struct supervisor *supervisor)
{
    for (guint i = 0; i < supervisor->threads->len; i++) {
        const struct thread *thread = supervisor->threads->pdata[i];
        const int peek = WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL;
        siginfo_t event = {0};

        if (thread->state == THREAD_DORMANT &&
            waitid(P_PID, (id_t)thread->tid, &event, peek) == 0 && event.si_pid != 0) {
            lifecycle_collect(supervisor);
            return true;
        }
    }
    return false;
}

/* False if no thread can run. */
static bool start_a_turn(struct supervisor *supervisor)
{
    guint count = supervisor->threads->len;

    timers_run(supervisor);
    if (supervisor->has_new_signals)
        look_for_signals(supervisor);
    if (try_blocked_threads(supervisor) || try_signalled_threads(supervisor))
        return true;
    for (guint i = 0; i < count; i++) {
        if (try_thread(supervisor, (supervisor->turn + i) % count))
            return true;
    }
    return collect_dormant_threads(supervisor);
}

/* Waiting for it */

static void take_child_signal(struct supervisor *supervisor)
{
    struct signalfd_siginfo signal;

    if (read(supervisor->child_signals, &signal, sizeof signal) > 0)
        lifecycle_collect(supervisor);
}

struct watches {
    struct pollfd *theirs;
    size_t count;
    bool is_ready; /* one of them */
};

/* False if nothing has happened in that much real time. The notifications are polled first, so once
 * a thread is seen to wait, all that it wrote before is seen too. */
static bool await_event(struct supervisor *supervisor, struct watches *watches, uint64_t patience)
{
    struct pollfd all[OWN_WATCHES + SUPERVISOR_MAX_WATCH] = {
        {supervisor->sandbox.notifications, POLLIN, 0},
        {supervisor->child_signals, POLLIN, 0},
    };
    struct timespec timeout = timespec_of(patience);

    for (size_t i = 0; i < watches->count; i++)
        all[OWN_WATCHES + i] = watches->theirs[i];
    if (ppoll(all, OWN_WATCHES + watches->count, &timeout, NULL) <= 0)
        return false;
    for (size_t i = 0; i < watches->count; i++) {
        watches->theirs[i].revents = all[OWN_WATCHES + i].revents;
        watches->is_ready |= watches->theirs[i].revents != 0;
    }
    if (watches->count > 0 && watches->theirs[0].revents & POLLIN && supervisor->current)
        supervisor->writer = supervisor->current->tid;
    link_drain(supervisor->link, &supervisor->error);
    if (all[0].revents & POLLIN)
        take_call(supervisor);
    if (all[1].revents)
        take_child_signal(supervisor);
    else if (all[0].revents & POLLHUP)
        lifecycle_collect(supervisor);
    return true;
}

static void set_aside(struct thread *thread, enum thread_state state)
{
    thread->state = state;
    thread->supervisor->current = NULL;
}

static void set_aside_sleeper(struct thread *thread)
{
    long call = tracee_sleeping_call(thread->tid);
    bool awaits_child = call == SYS_wait4 || call == SYS_waitid || thread->vfork_child;

    thread->blocks_in_kernel = true;
    if (thread->is_exiting)
        futexes_wake_changed(thread->supervisor);
    set_aside(thread, awaits_child || thread->is_exiting ? THREAD_DORMANT : THREAD_BLOCKED);
}

static bool is_spinner(const struct thread *thread)
{
    return thread->long_computations >= LONG_COMPUTATIONS_OF_A_SPINNER;
}

/* Waits for the next event. If the running thread brings none, it may have to give up its turn. */
static void follow_turn(struct supervisor *supervisor, struct watches *watches, int64_t deadline)
{
    struct thread *thread = supervisor->current;
    bool is_suspect = thread->blocks_in_kernel || thread->vfork_child || is_spinner(thread);
    uint64_t first_ticks = NEVER;

    while (!await_event(supervisor, watches, is_suspect ? SHORT_PATIENCE : USUAL_PATIENCE)) {
        struct tracee_activity activity = tracee_activity(thread->tid);

        /* It may sleep in a call that came just now. */
        if (await_event(supervisor, watches, 0) || g_get_monotonic_time() >= deadline)
            return;
        first_ticks = MIN(first_ticks, activity.ticks);
        if (is_asleep(thread, activity.state)) {
            set_aside_sleeper(thread);
            return;
        }
        if (activity.state != 'R' && activity.state != 'D') {
            lifecycle_collect(supervisor);
            return;
        }
        if (is_spinner(thread) || activity.ticks - first_ticks >= LONG_COMPUTATION_TICKS) {
            thread->long_computations++;
            set_aside(thread, THREAD_COMPUTING);
            return;
        }
    }
}

static bool has_computing_thread(const struct supervisor *supervisor)
{
    for (guint i = 0; i < supervisor->threads->len; i++) {
        if (((const struct thread *)supervisor->threads->pdata[i])->state == THREAD_COMPUTING)
            return true;
    }
    return false;
}

enum supervisor_outcome supervisor_run(struct supervisor *supervisor, struct pollfd *watch,
                                       size_t count, int64_t deadline, GError **error)
{
    struct watches watches = {watch, count, false};

    for (size_t i = 0; i < count; i++)
        watch[i].revents = 0;
    while (!supervisor->error) {
        if (watches.is_ready || g_get_monotonic_time() >= deadline)
            return SUPERVISOR_BUSY;
        if (supervisor->current) {
            follow_turn(supervisor, &watches, deadline);
        } else if (!start_a_turn(supervisor) &&
                   !(has_computing_thread(supervisor) &&
                     await_event(supervisor, &watches, SHORT_PATIENCE))) {
            link_drain(supervisor->link, &supervisor->error);
            if (!supervisor->error)
                return SUPERVISOR_IDLE;
        }
    }
    fail_as(error, ERROR_UNSUPPORTED, "%s", supervisor->error->message);
    return SUPERVISOR_FAILED;
}
