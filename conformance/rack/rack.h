/* Emulated devices on the live fabric, for any program to attach to.
 *
 * Its folder has a socket for each device, named by its number from 0, and one named "control" for
 * the orders below. */
#ifndef RACK_H
#define RACK_H

#include "base/json.h"
#include "fabric/fabric.h"
#include "rack/launch.h"

struct rack_options {
    const char *folder; /* is made if need be */
    unsigned devices;
    unsigned paths;
    uint64_t mtu;
    uint64_t seed;
    struct srdlab_timers timers;
    const struct netem *netem; /* these four may be NULL */
    const struct trace *trace;
    char *const *faults;
    const char *pcap;
};

struct rack *rack_open(const struct rack_options *options, GError **error);

/* False if the capture is not whole. */
bool rack_close(struct rack *rack, GError **error);

/* Its WRs count from now. */
bool rack_add_fault(struct rack *rack, const char *text, GError **error);

/* The devices' counters, the network's, and how often each fault fired. See docs/exec.md. */
json_t *rack_tally(struct rack *rack);
json_t *rack_counters(const struct srd_counters *counters);

/* By which the others reach it. */
struct srdlab_address rack_address(const struct rack *rack, unsigned device);

/* Forwards packets and takes orders until that descriptor is readable. */
void rack_run(struct rack *rack, int until);

/* Gives a running rack one of the orders of 'srdlab control'. Gives its answer, or NULL. */
char *rack_order(const char *folder, char *const *words, GError **error);

#endif
