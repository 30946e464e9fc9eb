/* timerfd, the POSIX timers, and the real interval timer with alarm(2). A timerfd is an eventfd, to
 * which the supervisor adds the expirations, so the kernel's poll and read work on it. */
#ifndef SUPERVISOR_TIMERS_H
#define SUPERVISOR_TIMERS_H

#include "state.h"

GPtrArray *timers_new(void);

/* Fires those that are due, after dropping any timerfd that the program has closed. */
void timers_run(struct supervisor *supervisor);

/* The earliest deadline, or NEVER. */
uint64_t timers_next(const struct supervisor *supervisor);

/* An exec keeps the interval timer, and an exit keeps none. */
void timers_drop(struct supervisor *supervisor, const struct process *process, bool is_exec);

call_handler_fn on_timerfd_create, on_timerfd_settime, on_timerfd_gettime;
call_handler_fn on_timer_create, on_timer_settime, on_timer_gettime, on_timer_getoverrun;
call_handler_fn on_timer_delete, on_setitimer, on_getitimer, on_alarm;

#endif
