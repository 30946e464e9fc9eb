/* Makes up steps of scenarios, and their values. */
#ifndef FUZZ_GRAMMAR_H
#define FUZZ_GRAMMAR_H

#include "mutators/mutator.h"

/* The lines before the place for which something is wanted. Their names can be used there. */
struct setting {
    struct prng *prng;
    char *const *lines;
    unsigned count;
};

/* NULL if there is no such rule. The rules are "peer" and "network" for steps, "setup" for a
 * header, a key for a value of it, and a statement's first words for one more of its arguments. */
char *grammar_expand(const struct setting *setting, const char *rule);

#endif
