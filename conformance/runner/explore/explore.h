/* Runs the random scenario of a seed, and shrinks it if it fails. */
#ifndef EXPLORE_EXPLORE_H
#define EXPLORE_EXPLORE_H

#include "runner/session/session.h"

/* Unless the result is a pass, its `scenario` is the text that the caller should save in `folder`.
 */
struct result *explore_seed(struct session *session, uint64_t seed, const char *folder);

#endif
