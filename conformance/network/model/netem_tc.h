/* Writes an impairment as options for tc(8). */
#ifndef MODEL_NETEM_TC_H
#define MODEL_NETEM_TC_H

#include "netem.h"

/* Fills in `for_tc` from the values, because tc would misread some of the user's words: it
 * takes 010 for octal and .5 for no number. tc has no table for the uniform distribution, and no
 * seed before iproute2 6.6. */
void netem_write_for_tc(struct netem *netem);

#endif
