/* A random scenario: a topology, some events that load and disturb it, and then a healed network on
 * which everything has to complete. */
#ifndef EXPLORE_PLAN_H
#define EXPLORE_PLAN_H

#include <glib.h>
#include <stdint.h>

struct plan {
    char *opening;
    GPtrArray *events; /* lines of text; any of them can be left out */
    char *ending;
};

/* Uses only what an IUT with those capabilities can do. */
struct plan *plan_new(uint64_t seed, uint64_t capabilities);
void plan_free(struct plan *plan);

/* The scenario without `count` of its events, from the one at `first`. */
char *plan_text(const struct plan *plan, unsigned first, unsigned count);

#endif
