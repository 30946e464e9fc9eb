/* Signals. One that is sent to a waiting thread stays pending, since the kernel does not interrupt
 * a call that the supervisor holds. The supervisor ends the wait itself, in the thread's turn. */
#ifndef SUPERVISOR_SIGNALS_H
#define SUPERVISOR_SIGNALS_H

#include "state.h"

/* Sets `is_signalled` in the threads whose waits a pending signal ends. */
void signals_find(struct supervisor *supervisor);

/* Whether that holds for the thread now. Another may have taken the signal. */
bool signals_end_wait(const struct thread *thread);

/* The result of an interrupted call that SA_RESTART would restart. */
int64_t signals_restartable_result(const struct thread *thread);

/* Gives the wait the mask at that address, unless it is 0. False if there is no such memory. */
bool signals_read_mask(const struct thread *thread, uint64_t address, struct wait *wait);

call_handler_fn on_kill, on_pause, on_sigsuspend, on_sigtimedwait, on_signalfd;

#endif
