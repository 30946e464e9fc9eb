/* What the parts of the supervisor share: the program's processes and threads, and what each thread
 * waits for. Times here are readings of the program's monotonic clock. */
#ifndef SUPERVISOR_STATE_H
#define SUPERVISOR_STATE_H

#include "common/prng.h"
#include "sandbox.h"
#include "vdso/shared_page.h"

/* A system call's handler gives its result, a negative errno, or one of these. */
#define CALL_PROCEEDS INT64_MIN    /* the kernel is to carry it out */
#define CALL_WAITS (INT64_MIN + 1) /* the thread's `wait` is set */

enum {
    CALL_ARGUMENTS = 6,
    SPIN_SLOTS = 256,
};

struct thread;

typedef int64_t call_handler_fn(struct thread *thread);

struct call {
    uint64_t id; /* of seccomp's notification */
    int number;
    uint64_t args[CALL_ARGUMENTS];
};

enum wake_cause {
    WAKE_READY,
    WAKE_TIMEOUT,
    WAKE_SIGNAL,
};

struct wait {
    int64_t (*end)(struct thread *thread, enum wake_cause cause); /* gives what a handler does */
    uint64_t deadline;                                            /* or NEVER */
    bool watches;  /* it ends when one of the thread's `watched` is ready */
    bool is_woken; /* it ends as ready at the thread's next turn */
    bool is_spin;  /* it ends as ready when any thread makes progress */
    bool has_slept;

    bool has_mask;
    uint64_t mask;   /* the signals that are blocked meanwhile */
    uint64_t wanted; /* signals that end it though they are blocked */

    uint64_t futex; /* the address, or 0 */
    uint32_t futex_value;
    uint32_t futex_bits;
    uint64_t futex_ticket; /* waiters are woken in this order */
    bool futex_is_shared;
};

enum thread_state {
    THREAD_RUNNING,
    THREAD_STOPPED,   /* by ptrace, and ready to go on */
    THREAD_CALLING,   /* its call has not been looked at yet */
    THREAD_WAITING,   /* in a call that the supervisor holds */
    THREAD_BLOCKED,   /* in a call that the kernel holds, and may end at any time */
    THREAD_DORMANT,   /* the same, but only a signal, an exit or an exec can end it */
    THREAD_COMPUTING, /* it has made no call for so long that the others run beside it */
};

struct process {
    pid_t pid;
    int pidfd;
    unsigned threads;
    GArray *descriptors; /* of descriptors.c */
    uint64_t signalfd_mask;
    int last_timer_id;
};

struct thread {
    struct supervisor *supervisor;
    struct process *process;
    pid_t tid;
    pid_t inner_tid; /* as the program knows it */
    enum thread_state state;
    struct call call;
    struct wait wait;
    GArray *watched; /* struct pollfd, with the program's own numbers */

    int stop_signal;                          /* to deliver when it goes on from a stop */
    void (*on_return)(struct thread *thread); /* if set, it stops after its call for this */
    bool is_signalled;                        /* a signal may end its wait */
    bool is_exiting;                          /* alone, and not with its process */
    pid_t vfork_child;                        /* for whose exec or exit it sleeps, or 0 */
    bool blocks_in_kernel;                    /* it has done so, and is looked at sooner for that */
    bool reads_the_clock;                     /* it did in its latest turn */
    unsigned long_computations;

    uint8_t idle_calls[SPIN_SLOTS]; /* since `progress`, by descriptor */
    uint64_t progress;
    bool has_spun;
};

struct supervisor {
    struct sandbox sandbox;
    int child_signals; /* a signalfd */
    GError *error;
    const char *refusal;
    bool has_ended; /* the command has, with that status */
    int status;

    GPtrArray *threads;     /* oldest first */
    struct thread *current; /* the one that runs, or NULL */
    guint turn;             /* the index from which to look for the next */
    uint64_t progress;      /* counts the things that could end a thread's spinning */
    uint64_t futex_tickets;
    bool has_new_signals;
    bool has_pending_signals;
    bool has_closed_descriptors;

    /* For supervisor_hurry. */
    pid_t reader;
    pid_t writer;
    unsigned hurries;

    int shared_memory; /* its System V id */
    uint8_t *vdso;
    volatile struct shared_page *page;
    uint64_t origin; /* its reading at the test's time 0 */
    GPtrArray *timers;

    struct prng prng;
    struct link *link;
    struct sockets *sockets;
    GArray *arrivals; /* of timestamps.c; NULL until a socket asks for timestamps */
};

static inline uint64_t thread_now(const struct thread *thread)
{
    return thread->supervisor->page->monotonic;
}

#endif
