#include "sightings.h"

#include "common/prng.h"
#include "common/units.h"

enum {
    LONGEST_CHAIN = 32, /* so that names which were made to collide cost little */
};

/* The interfaces of one host, such as a bond and its member, see a packet within this time. */
#define LAG_IN_A_HOST (200 * MICROSECOND)

static uint64_t place_of(const struct sighting *sighting)
{
    return UINT64_C(1) << (prng_mix(sighting->tap, 0) + sighting->file) % 64;
}

void sightings_add(struct sightings *sightings, struct sighting sighting)
{
    uint64_t *newest = &sightings->newest[sighting.name % SIGHTINGS_KEPT];
    uint64_t number = ++sightings->count;

    sightings->ring[number % SIGHTINGS_KEPT].sighting = sighting;
    sightings->ring[number % SIGHTINGS_KEPT].older = *newest;
    *newest = number;
    sightings->mixes_clocks |= (sightings->late_places & place_of(&sighting)) != 0;
}

void sightings_note_copy(struct sightings *sightings, const struct sighting *original,
                         const struct sighting *copy)
{
    uint64_t lag = MAX(original->time, copy->time) - MIN(original->time, copy->time);

    if (lag <= (original->file == copy->file ? LAG_IN_A_HOST : 0))
        return;
    sightings->late_places |= place_of(copy);
    sightings->longest_lag = MAX(sightings->longest_lag, lag);
}

void sightings_warn(const struct sightings *sightings, struct input *input)
{
    if (sightings->mixes_clocks)
        input_warn(input,
                   "packets were seen at two places, up to %s apart, and each has the earlier "
                   "time; the verdict holds, but for round trips, reordering, stalls and causes "
                   "use the sender's capture alone",
                   units_show_brief_time(sightings->longest_lag).text);
}

static bool is_kept(const struct sightings *sightings, uint64_t number)
{
    return number > 0 && sightings->count - number < SIGHTINGS_KEPT;
}

static bool may_be_alike(const struct sighting *a, const struct sighting *b)
{
    return a->name == b->name && (!a->is_intact || !b->is_intact || a->crc == b->crc);
}

const struct sighting *sightings_find(const struct sightings *sightings,
                                      const struct sighting *like)
{
    uint64_t number = sightings->newest[like->name % SIGHTINGS_KEPT];

    for (size_t step = 0; step < LONGEST_CHAIN && is_kept(sightings, number); step++) {
        const struct sighting *sighting = &sightings->ring[number % SIGHTINGS_KEPT].sighting;

        if (may_be_alike(sighting, like))
            return sighting;
        number = sightings->ring[number % SIGHTINGS_KEPT].older;
    }
    return NULL;
}
