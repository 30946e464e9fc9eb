/* How a call makes its thread wait, and how a thread that spins is made to. */
#ifndef SUPERVISOR_WAITS_H
#define SUPERVISOR_WAITS_H

#include "state.h"

/* A spinning thread waits this long, which is about what so many readings of a real clock take. */
#define SPIN_TIME (50 * MICROSECOND)
enum {
    CLOCK_READS_IN_A_SPIN = 2000,
    READS_FOR_A_TRAP = 100, /* a reading that reaches the supervisor counts as so many */
};

/* These give CALL_WAITS. A wait that is over already ends before any other thread runs. After
 * wait_out_spin, the call is handled anew. */
int64_t wait_begin(struct thread *thread, struct wait wait);
int64_t wait_out_spin(struct thread *thread);

/* Counts a call that found nothing to do on that descriptor, or on -1 for none in particular. Gives
 * whether the thread has by now gone round its loop several times without progress. */
bool wait_is_spinning(struct thread *thread, int descriptor);

/* The thread is about to do something that another might be spinning for. Gives CALL_PROCEEDS. */
int64_t wait_note_progress(struct thread *thread);

/* The `end` of a wait for a call that cannot block once the wait is over. */
int64_t wait_end_by_proceeding(struct thread *thread, enum wake_cause cause);

call_handler_fn on_sched_yield;

#endif
