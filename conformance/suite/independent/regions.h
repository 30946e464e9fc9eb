/* Memory regions. */
#ifndef REGIONS_H
#define REGIONS_H

#include "device.h"

enum access {
    ACCESS_LOCAL_READ = 0,
    ACCESS_LOCAL_WRITE = 1,
    ACCESS_REMOTE_READ = 2,
    ACCESS_REMOTE_WRITE = 4,
};

struct region {
    uint64_t handle;
    uint64_t domain;
    uint64_t rkey;
    uint64_t address;
    uint64_t size;
    unsigned access;
    uint8_t *bytes;
};

void regions_init(struct device *device);
void regions_clear(struct device *device);

/* Takes `handle`, `domain`, `size` and `access` from `wanted`. The bytes are not initialised. Gives
 * NULL if the device has no room. */
struct region *region_register(struct device *device, const struct region *wanted);

/* Its memory remains. */
void region_deregister(struct device *device, const struct region *region);

struct region *region_find(const struct device *device, uint64_t handle);
struct region *region_by_key(const struct device *device, uint64_t rkey);

/* Takes NULL, which allows nothing. */
bool region_allows(const struct region *region, uint64_t domain, uint64_t address, uint64_t size,
                   enum access access);

#endif
