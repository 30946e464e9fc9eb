/* Plays a scenario's steps against IUTs that have said hello. */
#ifndef PLAY_PLAY_H
#define PLAY_PLAY_H

#include "runner/steps/script.h"

/* A test depends only on the run's seed and its own name. */
uint64_t play_seed(uint64_t seed, const char *name);

/* The outcome is in the script and its testbed. The IUTs are left reset, unless one is broken. */
struct script *play(const struct scenario *scenario, struct iut **iuts,
                    const struct testbed_options *options);
void play_free(struct script *script);

#endif
