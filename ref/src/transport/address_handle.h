/* Address handles (AHs): a protection domain's names for peers. A send WR names its destination by
 * one, and a peer may use RDMA on a domain only if the domain has one for it. */
#ifndef SRD_TRANSPORT_ADDRESS_HANDLE_H
#define SRD_TRANSPORT_ADDRESS_HANDLE_H

#include "transport/memory.h"
#include "transport/peer.h"

struct srd_ah {
    struct srd_entry by_number;  /* In device->ahs. Its number is what the application holds. */
    struct srd_entry by_address; /* In device->ahs_by_address. */
    struct srd_pd *pd;           /* The only domain in which it is valid. */
    struct srd_peer *peer;       /* The AH holds a reference to it. */
    size_t references;           /* How often it was created and not yet destroyed. */
    struct srd_list wrs;         /* The pending WRs that use it, linked by ah_link. */
};

/* Returns NULL if this domain has no AH with that number. */
static inline struct srd_ah *srd_ah_find(const struct srd_pd *pd, uint32_t number)
{
    struct srd_ah *ah = SRD_TABLE_FIND(&pd->device->ahs, NULL, number, struct srd_ah, by_number);

    return ah && ah->pd == pd ? ah : NULL;
}

/* An AH's number in the table by address. */
static inline uint64_t srd_ah_kind(const struct srd_pd *pd, bool is_stateless)
{
    return 2 * pd->serial + is_stateless;
}

/* Returns NULL if this domain has no AH of either kind for that address. */
static inline struct srd_ah *srd_ah_find_address(const struct srd_pd *pd,
                                                 const struct srd_address *address)
{
    const struct srd_table *ahs = &pd->device->ahs_by_address;
    struct srd_entry *entry = srd_table_find(ahs, address, srd_ah_kind(pd, false));

    if (!entry && pd->device->stateless_ahs > 0)
        entry = srd_table_find(ahs, address, srd_ah_kind(pd, true));
    return SRD_CONTAINER(entry, struct srd_ah, by_address);
}

#endif
