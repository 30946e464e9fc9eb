/* A random scenario: a topology, some events that load and disturb it, and then a healed network on
 * which everything has to complete. */
#ifndef EXPLORE_PLAN_H
#define EXPLORE_PLAN_H

#include "iut/iut.h"

struct plan {
    char *opening;
    GPtrArray *events; /* lines of text; any of them can be left out */
    char *ending;
};

/* Uses only what that IUT, and a peer with those capabilities, can do in that profile. */
struct plan *plan_new(uint64_t seed, const struct iut_identity *iut, uint64_t capabilities,
                      enum profile profile);
void plan_free(struct plan *plan);

/* The scenario without `count` of its events, from the one at `first`. */
char *plan_text(const struct plan *plan, unsigned first, unsigned count);

#endif
