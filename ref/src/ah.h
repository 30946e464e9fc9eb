/* Address handles: a protection domain's names for peers. */
#ifndef SRD_AH_H
#define SRD_AH_H

#include "domain.h"

struct srd_ah {
    struct srd_entry by_number;
    struct srd_entry by_address;
    struct srd_pd *pd;
    struct srd_peer *peer;
    size_t creations;
    struct srd_list wrs; /* pending */
};

/* Both give NULL if this domain has no such AH. */
struct srd_ah *srd_ah_find(const struct srd_pd *pd, uint32_t number);
struct srd_ah *srd_ah_find_address(const struct srd_pd *pd, const struct srd_address *address);

#endif
