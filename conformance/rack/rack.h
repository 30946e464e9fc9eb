/* Emulated devices on the live fabric, for any program to attach to.
 *
 * Its folder has a socket for each device, named by its number from 0, and one named "control" for
 * the orders below. */
#ifndef RACK_H
#define RACK_H

#include "fabric/fabric.h"
#include "rack/launch.h"

struct rack_options {
    const char *folder; /* is made if need be */
    unsigned devices;
    unsigned paths;
    uint64_t mtu;
    uint64_t seed;
    struct srdlab_timers timers;
    const struct netem *netem; /* these two may be NULL */
    const struct trace *trace;
};

struct rack *rack_open(const struct rack_options *options, GError **error);
void rack_close(struct rack *rack);

/* By which the others reach it. */
struct srdlab_address rack_address(const struct rack *rack, unsigned device);

/* Forwards packets and takes orders until that descriptor is readable. */
void rack_run(struct rack *rack, int until);

/* Gives a running rack an order, as words: "heal", "netem [forward|reverse] [path N] SPEC", or
 * "counts". Gives its answer, or NULL. */
char *rack_order(const char *folder, char *const *words, GError **error);

#endif
