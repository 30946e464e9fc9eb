#include "sightings.h"

#include <stddef.h>

enum {
    LONGEST_CHAIN = 32, /* so that names which were made to collide cost little */
};

void sightings_add(struct sightings *sightings, struct sighting sighting)
{
    uint64_t *newest = &sightings->newest[sighting.name % SIGHTINGS_KEPT];
    uint64_t number = ++sightings->count;

    sightings->ring[number % SIGHTINGS_KEPT].sighting = sighting;
    sightings->ring[number % SIGHTINGS_KEPT].older = *newest;
    *newest = number;
}

static bool is_kept(const struct sightings *sightings, uint64_t number)
{
    return number > 0 && sightings->count - number < SIGHTINGS_KEPT;
}

const struct sighting *sightings_find(const struct sightings *sightings, uint64_t name)
{
    uint64_t number = sightings->newest[name % SIGHTINGS_KEPT];

    for (size_t step = 0; step < LONGEST_CHAIN && is_kept(sightings, number); step++) {
        const struct sighting *sighting = &sightings->ring[number % SIGHTINGS_KEPT].sighting;

        if (sighting->name == name)
            return sighting;
        number = sightings->ring[number % SIGHTINGS_KEPT].older;
    }
    return NULL;
}
