#include "signals.h"

#include "clocks.h"
#include "tracee.h"
#include "waits.h"

#include <errno.h>
#include <signal.h>

#define BIT(signal) (UINT64_C(1) << ((signal) - 1))
#define IGNORED_BY_DEFAULT (BIT(SIGCHLD) | BIT(SIGCONT) | BIT(SIGURG) | BIT(SIGWINCH))

enum {
    ERESTARTSYS = 512, /* the kernel's own, which it replaces as it delivers a signal */
};

static bool ends_wait(const struct thread *thread, const struct tracee_status *status)
{
    const struct wait *wait = &thread->wait;
    uint64_t blocked = wait->has_mask ? wait->mask : status->blocked;
    uint64_t ignored = status->ignored | (IGNORED_BY_DEFAULT & ~status->caught);
    /* A signalfd is ready only in the eyes of the process that has the signal. */
    uint64_t wanted = wait->wanted | (wait->watches ? thread->process->signalfd_mask : 0);

    return (status->pending | status->process_pending) & (~(blocked | ignored) | wanted);
}

bool signals_end_wait(const struct thread *thread)
{
    struct tracee_status status = tracee_status(thread->tid);

    return ends_wait(thread, &status);
}

void signals_find(struct supervisor *supervisor)
{
    supervisor->has_pending_signals = false;
    for (guint i = 0; i < supervisor->threads->len; i++) {
        struct thread *thread = supervisor->threads->pdata[i];
        struct tracee_status status = tracee_status(thread->tid);

        supervisor->has_pending_signals |= (status.pending | status.process_pending) != 0;
        thread->is_signalled = thread->state == THREAD_WAITING && ends_wait(thread, &status);
    }
}

/* A signal for the process goes to its first thread if that takes it, and otherwise to one that we
 * cannot tell. The program would see ERESTARTSYS in any other. */
int64_t signals_restartable_result(const struct thread *thread)
{
    struct tracee_status status = tracee_status(thread->tid);
    bool is_its_own = thread->tid == thread->process->pid || status.pending & ~status.blocked;

    return is_its_own ? -ERESTARTSYS : -EINTR;
}

bool signals_read_mask(const struct thread *thread, uint64_t address, struct wait *wait)
{
    wait->has_mask = address != 0;
    return !wait->has_mask || tracee_read(thread, address, &wait->mask, sizeof wait->mask);
}

int64_t on_kill(struct thread *thread)
{
    thread->supervisor->has_new_signals = true;
    return wait_note_progress(thread);
}

int64_t on_pause(struct thread *thread)
{
    return wait_begin(thread, (struct wait){wait_end_by_proceeding, .deadline = NEVER});
}

int64_t on_sigsuspend(struct thread *thread)
{
    struct wait wait = {wait_end_by_proceeding, .deadline = NEVER};

    if (!signals_read_mask(thread, thread->call.args[0], &wait) || !wait.has_mask)
        return -EFAULT;
    return wait_begin(thread, wait);
}

static int64_t end_sigtimedwait(struct thread *thread, enum wake_cause cause)
{
    (void)thread;
    return cause == WAKE_SIGNAL ? CALL_PROCEEDS : -EAGAIN;
}

int64_t on_sigtimedwait(struct thread *thread)
{
    struct wait wait = {.end = end_sigtimedwait};
    int64_t error = clocks_read_timeout(thread, thread->call.args[2], &wait.deadline);

    if (!tracee_read(thread, thread->call.args[0], &wait.wanted, sizeof wait.wanted))
        return -EFAULT;
    return error ? error : wait_begin(thread, wait);
}

int64_t on_signalfd(struct thread *thread)
{
    uint64_t mask = 0;

    tracee_read(thread, thread->call.args[1], &mask, sizeof mask);
    thread->process->signalfd_mask |= mask;
    return CALL_PROCEEDS;
}
