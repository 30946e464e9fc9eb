/* Access to the application's memory. Every byte that the transport reads or writes there passes
 * through this module, which checks it against the regions of a protection domain (PD). */
#ifndef SRD_TRANSPORT_MEMORY_H
#define SRD_TRANSPORT_MEMORY_H

#include "transport/device_state.h"

/* A protection domain: the QPs, AHs and regions that may be used together. */
struct srd_pd {
    struct srd_device *device; /* The device that it belongs to. */
    void *owner;               /* Tells env.read and env.write whose memory is meant. */
    uint64_t serial;           /* Stands for the domain in hash keys. */
    size_t member_count;       /* Its QPs, AHs and regions. It cannot be destroyed before them. */
};

/* A registered range of memory. */
struct srd_region {
    struct srd_entry entry;  /* In device->regions. Its number is the local and remote key. */
    const struct srd_pd *pd; /* The only domain in which the key is valid. */
    uint64_t address;        /* The first byte, as WRs and peers name it. */
    uint64_t to_env;         /* Add this to such an address for env.read and env.write. */
    uint64_t length;         /* In bytes. The range does not wrap. */
    unsigned access;         /* Bits of enum srd_access. Local reading is always allowed. */
};

/* Returns NULL if this domain has no region with that key. */
struct srd_region *srd_region_find(const struct srd_pd *pd, uint32_t key);

/* Whether the key of a scatter-gather entry names a region of this domain that contains the entry
 * and allows the access. An entry of no bytes needs no key. */
bool srd_pd_allows(const struct srd_pd *pd, const struct srd_sge *sge, unsigned access);

/* These copy `size` bytes from or to `offset` in a scatter-gather list, which must be long enough.
 * They check the keys each time, since a region may have been deregistered since the WR was posted.
 * The status is SRD_SUCCESS, SRD_INVALID_LKEY or SRD_INTERNAL. */
enum srd_status srd_pd_gather(const struct srd_pd *pd, const struct srd_sge *sges, uint32_t offset,
                              uint8_t *to, uint32_t size);
enum srd_status srd_pd_scatter(const struct srd_pd *pd, const struct srd_sge *sges, uint32_t offset,
                               const uint8_t *from, uint32_t size);

/* These carry out a peer's access. The status is SRD_SUCCESS or SRD_BAD_RKEY. */
enum srd_status srd_pd_remote_read(const struct srd_pd *pd, const struct srd_sge *sge, uint8_t *to);
enum srd_status srd_pd_remote_write(const struct srd_pd *pd, const struct srd_sge *sge,
                                    const uint8_t *from);

#endif
