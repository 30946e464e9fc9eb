/* Keeps the list of the program's threads, from what ptrace reports: new threads and processes,
 * execs, signals and exits. */
#ifndef SUPERVISOR_LIFECYCLE_H
#define SUPERVISOR_LIFECYCLE_H

#include "state.h"

/* Starts to trace the command, which is then the one thread that runs. */
bool lifecycle_attach(struct supervisor *supervisor, GError **error);

/* Takes in all that has happened to the threads. This may free any of them. */
void lifecycle_collect(struct supervisor *supervisor);

/* Lets a stopped thread go on. */
void lifecycle_resume(struct thread *thread);

/* Has the thread stop for its `on_return`, as its call returns. */
void lifecycle_stop_on_return(const struct thread *thread);

/* NULL if the program has no such thread. */
struct thread *lifecycle_find(const struct supervisor *supervisor, pid_t tid);

void lifecycle_kill_all(struct supervisor *supervisor);

call_handler_fn on_execve, on_thread_exit, on_wait;

#endif
