/* Generates scenario steps and values from the grammar in rules.c. */
#ifndef FUZZ_GRAMMAR_H
#define FUZZ_GRAMMAR_H

#include "mutators/mutator.h"
#include "mutators/rules.h"

/* The lines that come before the text to generate. It may use the names that they bind. */
struct grammar_context {
    struct prng *prng;
    char *const *lines;
    unsigned count;
    const struct grammar *grammar;
};

/* Returns a random expansion of a rule, or NULL if there is no such rule. "peer" and "network" give
 * a step, and "setup" a header line. An argument's key gives a value for it, and the first words of
 * a statement give one more argument of that statement. */
char *grammar_expand(const struct grammar_context *grammar_context, const char *rule);

#endif
