/* The supervisor's side of the shim (shim/shim.c). The shim needs a pass for each call that it lets
 * by, so the supervisor still hears of a thread that spins, and of every call while it must. */
#ifndef SUPERVISOR_PASSES_H
#define SUPERVISOR_PASSES_H

#include "state.h"

/* Puts the shim in this process's environment. */
void passes_preload_shim(const char *folder);

/* Call it when a thread is about to do useful work. */
void passes_renew(struct supervisor *supervisor);

/* Counts what the shim has let by as progress. */
void passes_collect(struct supervisor *supervisor);

#endif
