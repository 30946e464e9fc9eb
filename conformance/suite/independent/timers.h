/* The seven timers that a device declares (timers.md). */
#ifndef TIMERS_H
#define TIMERS_H

#include "choices.h"

#include <srdlab/iut.h>

/* Those in force when a test would like `wanted`, which is NULL for the device's own. */
struct srdlab_timers timers_choose(const struct choices *choices,
                                   const struct srdlab_timers *wanted);

#endif
