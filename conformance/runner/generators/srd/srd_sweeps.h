/* The sweeps and the random networks for SRD. */
#ifndef GENERATORS_SRD_SWEEPS_H
#define GENERATORS_SRD_SWEEPS_H

#include "runner/generators/writer/generator.h"

/* The sweeps of each kind. Each list ends with one that has no name. */
extern const struct sweep churn_sweeps[];
extern const struct sweep clock_sweeps[];
extern const struct sweep extreme_sweeps[];
extern const struct sweep identifier_sweeps[];
extern const struct sweep length_sweeps[];
extern const struct sweep limit_sweeps[];
extern const struct sweep long_run_sweeps[];
extern const struct sweep object_sweeps[];
extern const struct sweep pair_sweeps[];
extern const struct sweep random_sweeps[];
extern const struct sweep route_sweeps[];
extern const struct sweep scale_sweeps[];
extern const struct sweep stateless_sweeps[];
extern const struct sweep succession_sweeps[];

/* Some hosts, events that load and disturb their network, and then a healed network on which
 * everything has to complete. It suits either profile. */
void write_random_network(struct generator *g);

/* The same with stateless RDMA among the workloads. */
void write_random_stateless_network(struct generator *g);

#endif
