/* Says in words why the comparison of a `check` or an `assume` does not hold. */
#ifndef STEPS_COMPARISON_TEXT_H
#define STEPS_COMPARISON_TEXT_H

#include "script.h"

/* Appends what was measured and what the current step demands, as in "3,149 of 4,349 data packets
 * were retransmissions (72%); the limit is 50%". */
void comparison_append_failure(GString *text, struct script *script);

#endif
