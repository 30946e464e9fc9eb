/* Plays a scenario's steps against IUTs that have said hello. */
#ifndef STEPS_PLAY_H
#define STEPS_PLAY_H

#include "script.h"

struct play_options {
    const char *name;
    uint64_t seed;
    uint64_t time_limit; /* of virtual time; 0 for none */
    uint64_t work_limit; /* as world_work counts it; 0 for none */
    bool keep_journal;
    /* Added to a scenario's own network, in both directions. Either may be NULL. */
    const struct netem *netem;
    const struct trace *trace;
    struct real_network *network; /* these two as in struct world_options */
    bool makes_up;
    enum profile profile;
};

/* A test depends only on the run's seed and its own name. */
uint64_t play_seed(uint64_t seed, const char *name);

/* The outcome is in the script and its world. The IUTs are left reset, unless one is broken. */
struct script *play(const struct scenario *scenario, struct iut **iuts,
                    const struct play_options *options);
void play_free(struct script *script);

#endif
