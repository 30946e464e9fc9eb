#include "supervisor.h"

#include "clocks.h"
#include "common/program.h"
#include "lifecycle.h"
#include "link.h"
#include "sockets.h"
#include "timers.h"
#include "timestamps.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* A program starts this long before a test does. */
#define TIME_TO_START (10 * SECOND)

enum {
    /* In real time, for a program to end. */
    GRACE_MICROSECONDS = 300000,
    /* For one request: how many waits are cut short, and how many are then run ahead to. */
    MAX_EARLY_WAKES = 4,
    MAX_HURRIES = 100000,
};

#define LONGEST_POLLING_SLEEP (20 * MILLISECOND)

static unsigned open_supervisors;

static int watch_child_signals(void)
{
    sigset_t child;

    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    open_supervisors++;
    sigprocmask(SIG_BLOCK, &child, NULL);
    return signalfd(-1, &child, SFD_NONBLOCK | SFD_CLOEXEC);
}

static void unwatch_child_signals(int descriptor)
{
    sigset_t child;

    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    close(descriptor);
    if (--open_supervisors == 0)
        sigprocmask(SIG_UNBLOCK, &child, NULL);
}

static bool start(struct supervisor *supervisor, const struct supervisor_options *options,
                  GError **error)
{
    if (!clocks_open(supervisor, options->origin - TIME_TO_START, error) ||
        !sandbox_start(&supervisor->sandbox, options, error))
        return false;
    supervisor->link = link_open(supervisor->sandbox.link, options, error);
    return supervisor->link && lifecycle_attach(supervisor, error);
}

struct supervisor *supervisor_open(const struct supervisor_options *options, GError **error)
{
    struct supervisor *supervisor = g_new0(struct supervisor, 1);

    program_allow_many_files();
    supervisor->child_signals = watch_child_signals();
    supervisor->threads = g_ptr_array_new();
    supervisor->timers = timers_new();
    supervisor->origin = options->origin;
    supervisor->prng.state = options->seed;
    supervisor->sockets = sockets_new(prng_next(&supervisor->prng));
    if (start(supervisor, options, error))
        return supervisor;
    supervisor_close(supervisor);
    return NULL;
}

static void run_to_rest(struct supervisor *supervisor)
{
    supervisor->progress++;
    supervisor_run(supervisor, NULL, 0, g_get_monotonic_time() + GRACE_MICROSECONDS, NULL);
}

void supervisor_close(struct supervisor *supervisor)
{
    sandbox_close_input(&supervisor->sandbox);
    if (supervisor->threads->len > 0)
        run_to_rest(supervisor);
    lifecycle_kill_all(supervisor);
    g_clear_pointer(&supervisor->link, link_close);
    sandbox_stop(&supervisor->sandbox);
    clocks_close(supervisor);
    unwatch_child_signals(supervisor->child_signals);
    g_clear_pointer(&supervisor->arrivals, g_array_unref);
    g_clear_error(&supervisor->error);
    g_ptr_array_unref(supervisor->timers);
    g_ptr_array_unref(supervisor->threads);
    g_free(supervisor->sockets);
    g_free(supervisor);
}

struct supervisor_streams supervisor_streams(const struct supervisor *supervisor)
{
    return supervisor->sandbox.streams;
}

bool supervisor_status(struct supervisor *supervisor, int *status)
{
    run_to_rest(supervisor);
    *status = supervisor->status;
    return supervisor->has_ended;
}

const char *supervisor_refusal(const struct supervisor *supervisor)
{
    return supervisor->refusal;
}

/* The earliest deadline, where a thread that reads the clock may wait until `lenient`. */
static uint64_t next_deadline(const struct supervisor *supervisor, uint64_t lenient)
{
    uint64_t next = NEVER;
    bool is_clock_read = false;

    for (guint i = 0; i < supervisor->threads->len; i++) {
        const struct thread *thread = supervisor->threads->pdata[i];
        bool may_be_late = thread->reads_the_clock || thread->wait.is_spin;

        is_clock_read |= thread->reads_the_clock;
        if (thread->state == THREAD_WAITING)
            next = MIN(next, MAX(thread->wait.deadline, may_be_late ? lenient : 0));
    }
    return MIN(next, MAX(timers_next(supervisor), is_clock_read ? lenient : 0));
}

uint64_t supervisor_next(const struct supervisor *supervisor, uint64_t lenient)
{
    uint64_t next = next_deadline(supervisor, supervisor->origin + lenient);

    return next == NEVER ? NEVER : time_since(supervisor->origin, next);
}

void supervisor_set_time(struct supervisor *supervisor, uint64_t now)
{
    volatile struct shared_page *page = supervisor->page;

    page->monotonic = MAX(page->monotonic, supervisor->origin + now);
}

void supervisor_leap(struct supervisor *supervisor, uint64_t duration)
{
    supervisor->origin += duration;
    supervisor->page->monotonic += duration;
}

void supervisor_expect_reply(struct supervisor *supervisor)
{
    supervisor->hurries = 0;
    supervisor->progress++;
}

/* A program that looks for requests only between sleeps would otherwise gain a sleep on the test's
 * clock with each request, and a thousand requests may come at one time. But a long
 * wait of one that has read the request is probably for a thread that wakes sooner. */
static bool wake_early(struct supervisor *supervisor, pid_t tid, bool is_request_read)
{
    struct thread *thread = lifecycle_find(supervisor, tid);

    if (!thread || thread->state != THREAD_WAITING || thread->wait.deadline == NEVER ||
        thread->wait.is_spin)
        return false;
    if (is_request_read && thread->wait.deadline > thread_now(thread) + LONGEST_POLLING_SLEEP &&
        thread->wait.deadline > next_deadline(supervisor, 0))
        return false;
    thread->wait.deadline = thread_now(thread);
    return true;
}

bool supervisor_hurry(struct supervisor *supervisor, bool is_request_read)
{
    uint64_t next = next_deadline(supervisor, 0);
    bool has_started = supervisor->page->monotonic >= supervisor->origin;

    if (supervisor->hurries++ < MAX_EARLY_WAKES && has_started &&
        (wake_early(supervisor, supervisor->reader, is_request_read) ||
         wake_early(supervisor, supervisor->writer, is_request_read)))
        return true;
    if (next == NEVER || supervisor->hurries > MAX_HURRIES)
        return false;
    supervisor->page->monotonic = MAX(supervisor->page->monotonic, next);
    return true;
}

void supervisor_deliver(struct supervisor *supervisor, const struct supervisor_datagram *datagram)
{
    timestamps_note_arrival(supervisor);
    link_deliver(supervisor->link, datagram);
    supervisor->progress++;
}

bool supervisor_take(struct supervisor *supervisor, struct supervisor_datagram *datagram)
{
    return link_take(supervisor->link, datagram);
}
