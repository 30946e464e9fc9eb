#include "waits.h"

#include "calls.h"
#include "passes.h"

#include <string.h>

enum {
    /* An event loop polls between any two of its callbacks, so the first time needs more proof. */
    ROUNDS_OF_A_FIRST_SPIN = 32,
    ROUNDS_OF_A_LATER_SPIN = 3,
};

static void forget_idle_calls(struct thread *thread)
{
    memset(thread->idle_calls, 0, sizeof thread->idle_calls);
    thread->progress = thread->supervisor->progress;
}

bool wait_is_spinning(struct thread *thread, int descriptor)
{
    if (thread->progress != thread->supervisor->progress)
        forget_idle_calls(thread);
    return ++thread->idle_calls[(unsigned)descriptor % SPIN_SLOTS] >
           (thread->has_spun ? ROUNDS_OF_A_LATER_SPIN : ROUNDS_OF_A_FIRST_SPIN);
}

static int64_t end_spin(struct thread *thread, enum wake_cause cause)
{
    (void)cause;
    forget_idle_calls(thread);
    return calls_handle(thread);
}

int64_t wait_out_spin(struct thread *thread)
{
    forget_idle_calls(thread);
    thread->has_spun = true;
    thread->wait = (struct wait){end_spin, thread_now(thread) + SPIN_TIME, .is_spin = true};
    return CALL_WAITS;
}

int64_t wait_begin(struct thread *thread, struct wait wait)
{
    struct supervisor *supervisor = thread->supervisor;

    /* A wait that does last is progress, so this counts those that end at once. */
    if (wait_is_spinning(thread, -1))
        return wait_out_spin(thread);
    thread->wait = wait;
    supervisor->has_new_signals |= supervisor->has_pending_signals &&
                                   (wait.has_mask || wait.wanted || thread->process->signalfd_mask);
    return CALL_WAITS;
}

int64_t wait_note_progress(struct thread *thread)
{
    thread->supervisor->progress++;
    passes_renew(thread->supervisor);
    return CALL_PROCEEDS;
}

int64_t wait_end_by_proceeding(struct thread *thread, enum wake_cause cause)
{
    (void)thread;
    (void)cause;
    return CALL_PROCEEDS;
}

int64_t on_sched_yield(struct thread *thread)
{
    thread->supervisor->turn++;
    return wait_begin(thread, (struct wait){wait_end_by_proceeding, .deadline = 0});
}
