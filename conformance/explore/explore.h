/* Runs the random scenario of a seed, and shrinks it if it fails. */
#ifndef EXPLORE_H
#define EXPLORE_H

#include "runner/session.h"

/* The result. For one that did not pass, `*scenario` is the text to save as its `file`, which is in
 * `folder`. */
json_t *explore_seed(struct session *session, uint64_t seed, const char *folder, char **scenario);

#endif
