/* Runs the random scenario of a seed, and shrinks it if it fails. */
#ifndef EXPLORE_EXPLORE_H
#define EXPLORE_EXPLORE_H

#include "runner/session/session.h"

/* The result. One that did not pass has the text to save in `folder` as its `scenario`. */
struct result *explore_seed(struct session *session, uint64_t seed, const char *folder);

#endif
