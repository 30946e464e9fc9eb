/* Randomness from the test's seed. */
#ifndef SUPERVISOR_RANDOMNESS_H
#define SUPERVISOR_RANDOMNESS_H

#include "state.h"

/* Fills the thread's memory, and gives what getrandom(2) would. */
int64_t randomness_give(struct thread *thread, uint64_t address, uint64_t size);

call_handler_fn on_getrandom;

#endif
