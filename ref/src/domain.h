/* Protection domains and their memory regions: the only way to an application's memory. */
#ifndef SRD_DOMAIN_H
#define SRD_DOMAIN_H

#include "device.h"

struct srd_pd {
    struct srd_device *device;
    void *owner;
    uint64_t serial;
    size_t member_count;
};

/* Whether the key names a region of this domain that holds the entry and allows the access. An
 * entry of no bytes needs no key. */
bool srd_pd_allows(const struct srd_pd *pd, const struct srd_sge *sge, unsigned access);

/* These copy `size` bytes from or to `offset` in a list of entries that is long enough. They check
 * keys each time, since a region may have gone since the WR was posted. The status is SRD_SUCCESS,
 * SRD_INVALID_LKEY or SRD_INTERNAL. */
enum srd_status srd_pd_gather(const struct srd_pd *pd, const struct srd_sge *sges, uint32_t offset,
                              uint8_t *to, uint32_t size);
enum srd_status srd_pd_scatter(const struct srd_pd *pd, const struct srd_sge *sges, uint32_t offset,
                               const uint8_t *from, uint32_t size);

/* A peer's access to one entry: SRD_SUCCESS or SRD_BAD_RKEY. */
enum srd_status srd_pd_remote_read(const struct srd_pd *pd, const struct srd_sge *sge, uint8_t *to);
enum srd_status srd_pd_remote_write(const struct srd_pd *pd, const struct srd_sge *sge,
                                    const uint8_t *from);

#endif
