/* Generators of scenarios. A sweep covers a space, such as every bit of a header or every event in
 * every state, and leaves the judging to the monitor. docs/sweeps.md describes them. */
#ifndef GENERATORS_SWEEPS_H
#define GENERATORS_SWEEPS_H

#include "draft.h"
#include "iut/iut.h"

struct generator;

struct sweep {
    const char *name;
    const char *title;
    void (*write)(struct generator *generator);
    const char *settings; /* statements for the top of the scenario, or NULL */
    uint64_t needs;       /* capabilities; it uses any others that the IUT has */
    enum profile profile; /* PROFILE_WIRE or PROFILE_ROCE */
    bool is_whole;        /* its cases are long or build on each other, so a sample is of no use */
    bool has_network;
    bool prefers_ecn; /* it turns ECN echo on if the IUT has it */
};

/* What a scenario is generated for. */
struct generator_target {
    const struct iut_identity *iut;
    uint64_t capabilities; /* that the IUT and any peer both have */
    enum profile profile;
    bool is_real_time;
};

/* NULL past the last. */
const struct sweep *sweep_at(unsigned index);

/* The text has a `seed` statement, so it runs the same under any name. */
struct draft *sweep_generate(const struct sweep *sweep, const struct generator_target *target,
                             uint64_t seed);

/* A short scenario for `explore`: a random network, or a few cases of a random sweep. */
struct draft *sweep_sample(const struct generator_target *target, uint64_t seed);

#endif
