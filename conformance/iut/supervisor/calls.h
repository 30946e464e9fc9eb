/* The system calls that the supervisor takes: the seccomp filter that selects them, their handlers,
 * and the notifications by which they come and are answered. */
#ifndef SUPERVISOR_CALLS_H
#define SUPERVISOR_CALLS_H

#include "state.h"

/* Puts the filter on this process. Gives the descriptor of its notifications, or -1. */
int calls_install_filter(void);

/* Asks the kernel to switch between the program and us on one processor, if it can. */
void calls_prefer_one_processor(int notifications);

/* Takes a notification. Gives the id of the thread that made the call, or 0. */
pid_t calls_receive(const struct supervisor *supervisor, struct call *call);

/* Runs the handler of the thread's call. */
call_handler_fn calls_handle;

/* Takes what a handler gives, except CALL_WAITS. */
void calls_answer(const struct supervisor *supervisor, const struct call *call, int64_t result);

/* Gives the calling thread a copy of our descriptor. The result is its number, or an error. */
int64_t calls_give_descriptor(const struct thread *thread, int own, bool closes_on_exec);

#endif
