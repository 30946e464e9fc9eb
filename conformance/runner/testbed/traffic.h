/* How long WRs took, for a report's plots. */
#ifndef TESTBED_TRAFFIC_H
#define TESTBED_TRAFFIC_H

#include <jansson.h>
#include <stdint.h>

struct traffic *traffic_new(void);
void traffic_free(struct traffic *traffic);

void traffic_on_post(struct traffic *traffic, uint64_t id, uint64_t time);
void traffic_on_completion(struct traffic *traffic, uint64_t id, uint64_t time);

/* Every second percentile, from the fastest WR to the slowest; empty if none completed. */
json_t *traffic_percentiles(struct traffic *traffic);

#endif
