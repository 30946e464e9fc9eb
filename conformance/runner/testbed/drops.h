/* Counts the packets that the network model dropped, by their cause and their place. */
#ifndef TESTBED_DROPS_H
#define TESTBED_DROPS_H

#include "runner/results/result.h"
#include "runner/scenario/scenario.h"

/* An empty table for the next two. */
GHashTable *drops_new(void);

/* Returns the count that it added the drop to, which has its cause and its place in words. */
const struct drop_count *drops_add(GHashTable *drops, const struct scenario *scenario,
                                   const struct fabric_drop *drop);

/* Returns copies of the counts, the largest first. */
GPtrArray *drops_sorted(GHashTable *drops);

#endif
