/* futex(2). The supervisor keeps the waiters itself, so that it chooses who runs next. */
#ifndef SUPERVISOR_FUTEXES_H
#define SUPERVISOR_FUTEXES_H

#include "state.h"

/* When a thread exits, the kernel changes the words of its id and of its robust mutexes, and wakes
 * only the waiters that it knows. This wakes ours. */
void futexes_wake_changed(struct supervisor *supervisor);

call_handler_fn on_futex;

#endif
