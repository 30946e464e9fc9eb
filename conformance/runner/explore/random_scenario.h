/* A random scenario: a topology, some events that load and disturb it, and then a healed network on
 * which everything has to complete. */
#ifndef EXPLORE_RANDOM_SCENARIO_H
#define EXPLORE_RANDOM_SCENARIO_H

#include "iut/iut.h"

struct random_scenario {
    char *setup;
    GPtrArray *events; /* lines of text; any of them can be left out */
    char *final_checks;
};

/* Uses only what that IUT, and a peer with those capabilities, can do in that profile. */
struct random_scenario *random_scenario_new(uint64_t seed, const struct iut_identity *iut,
                                            uint64_t capabilities, enum profile profile);
void random_scenario_free(struct random_scenario *scenario);

/* The scenario without `count` of its events, from the one at `first`. */
char *random_scenario_text(const struct random_scenario *scenario, unsigned first, unsigned count);

#endif
