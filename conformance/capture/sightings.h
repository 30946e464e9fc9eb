/* Remembers where the latest packets were seen, so that a protocol can tell a second view of a
 * packet, from another tap or file, from a retransmission. */
#ifndef CAPTURE_SIGHTINGS_H
#define CAPTURE_SIGHTINGS_H

#include "input.h"

enum {
    /* dumpcap writes each interface's frames in batches, so a copy may be thousands later. */
    SIGHTINGS_KEPT = 1 << 15,
};

struct sighting {
    uint64_t name; /* a hash that the packet's copies share */
    uint64_t time;
    uint32_t tap;
    uint32_t crc; /* if it is intact */
    uint16_t file;
    bool is_intact;
};

/* A ring, with a hash chain through it. Sightings are numbered from 1. Starts zeroed. */
struct sightings {
    uint64_t count;
    uint64_t late_places; /* a bit for each tap of each file that saw a packet long after another */
    uint64_t longest_lag;
    bool mixes_clocks;               /* one of those was also the first to see some packet */
    uint64_t newest[SIGHTINGS_KEPT]; /* of each chain */
    struct {
        struct sighting sighting;
        uint64_t older;
    } ring[SIGHTINGS_KEPT];
};

void sightings_add(struct sightings *sightings, struct sighting sighting);

/* A copy is not added. */
void sightings_note_copy(struct sightings *sightings, const struct sighting *original,
                         const struct sighting *copy);

/* Warns if the packets that counted were not all timed at one place. */
void sightings_warn(const struct sightings *sightings, struct input *input);

/* The latest that has its name, and its CRC too if both are intact. NULL if there is none. */
const struct sighting *sightings_find(const struct sightings *sightings,
                                      const struct sighting *like);

#endif
