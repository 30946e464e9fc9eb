/* Listens to a pass over a capture, and follows the RoCE and InfiniBand packets that are selected.
 */
#ifndef ROCE_SCAN_H
#define ROCE_SCAN_H

#include "capture/pass.h"
#include "capture/sightings.h"
#include "connection.h"

struct roce_scan {
    struct listener listener;
    struct pass *pass;
    uint64_t found;                   /* packets, selected or not */
    uint64_t taken[ROCE_DAMAGED + 1]; /* selected packets, by enum roce_condition */
    uint64_t copies; /* of packets that were seen at another tap; not among the others */

    /* The rest is private. */
    struct roce_hooks hooks;
    struct roce_tracker *tracker;
    struct roce_tracker *numbering; /* under --from, follows the whole capture; else NULL */
    uint64_t connections;           /* selected or not */
    struct sightings sightings;
};

struct roce_scan *roce_scan_new(struct pass *pass, struct roce_hooks hooks);
void roce_scan_free(struct roce_scan *scan);

/* How many packets were selected. */
uint64_t roce_scan_packets(const struct roce_scan *scan);

/* False, with the reason, if no packet was taken that could be read. */
bool roce_scan_has_packets(const struct roce_scan *scan, GError **error);

#endif
