/* The words for the variables and members that an expression reads. */
#ifndef STEPS_QUANTITY_TEXT_H
#define STEPS_QUANTITY_TEXT_H

#include "wording.h"

/* Whether the scenario alone decides its value: it is a literal, or the iteration of a loop. */
bool quantity_is_given(const struct operand *operand);

/* Whether it counts something since the last `mark`. */
bool quantity_is_count(const struct operand *operand);

enum unit quantity_unit(const struct script *script, const struct operand *operand);

/* For a value of that operand's kind. */
struct label quantity_show(struct script *script, const struct operand *operand, uint64_t value);

/* Appends such as "the number of failed WRs". The operand is not a given one. */
void quantity_append_noun(GString *text, struct script *script, const struct operand *operand);

/* Appends such as "3 WRs failed". The operand is not a given one. */
void quantity_append_fact(GString *text, struct script *script, const struct operand *operand);

#endif
