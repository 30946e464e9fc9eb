/* The steps that look at an IUT's state, or at the run as a whole. */
#ifndef STEPS_CHECKS_H
#define STEPS_CHECKS_H

#include "script.h"

void check_memory(struct script *script);
void check_counter(struct script *script);
void check_drained(struct script *script);
void check_comparison(struct script *script); /* check and assume */
void check_settle(struct script *script);

/* These only let the monitor see. */
void inspect_memory(struct script *script);

#endif
