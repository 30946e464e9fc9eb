/* How much the runner has asked of one device, so that a refusal at one of the device's limits can
 * be told from a refusal without cause. spec/adapter.md has the rule. */
#ifndef IUT_USAGE_H
#define IUT_USAGE_H

#include <srdlab/iut.h>

struct object_count {
    uint64_t now;
    uint64_t peak;
};

/* Starts zeroed. */
struct usage {
    struct object_count qps;
    struct object_count ahs;
    struct object_count regions;
    bool is_starved;
};

/* The device has carried the request out. */
void usage_add(struct usage *usage, const struct srdlab_request *request);

/* Whether the device may answer the request with an `error`. */
bool usage_allows_refusal(const struct usage *usage, const struct srdlab_request *request);

#endif
