/* What describes a sweep, and the IUT that it is written for. */
#ifndef GENERATORS_SWEEP_H
#define GENERATORS_SWEEP_H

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

#endif
