/* The sweeps and the random network for RoCE. */
#ifndef GENERATORS_ROCE_SWEEPS_H
#define GENERATORS_ROCE_SWEEPS_H

#include "runner/generators/writer/generator.h"

/* The sweeps of each kind. Each list ends with one that has no name. */
extern const struct sweep roce_extreme_sweeps[];
extern const struct sweep roce_recovery_sweeps[];
extern const struct sweep roce_requester_sweeps[];
extern const struct sweep roce_responder_sweeps[];
extern const struct sweep roce_series_sweeps[];

/* Two RoCE devices on a network that is loaded and disturbed, and then healed. */
void write_random_roce_network(struct generator *g);

#endif
