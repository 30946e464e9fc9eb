/* Listens to a pass over a capture, and hands on the SRD packets that are selected. It keeps only
 * the frames that open a context, and a bounded lookahead. */
#ifndef SCAN_SCAN_H
#define SCAN_SCAN_H

#include "capture/pass.h"
#include "protocols/srd/flows/flow_tracker.h"

struct scan_options {
    struct flow_tracker *tracker; /* which is closed at the end of the pass */
    /* Gets each selected packet, which the tracker has identified, and should pass it to
     * flow_tracker_record. A context's opening comes first, even if it lies before --from. */
    void (*take)(void *owner, const struct observation *observation);
    void *owner;
};

struct scan {
    struct listener listener;
    struct pass *pass;
    uint64_t found;                     /* SRD packets, selected or not */
    uint64_t taken[PACKET_DAMAGED + 1]; /* selected packets, by enum condition */
    uint64_t copies; /* of packets that were seen at another tap; not among the others */

    /* The rest is private. */
    struct scan_options options;
    struct filter *filter;
    struct lookahead *lookahead;
    uint64_t contexts;   /* selected or not */
    uint64_t cut_merged; /* frames in which the snap length cut off whole packets */
    uint64_t cut_off;    /* those packets */
    uint64_t late_grant; /* the frame of a whole GRANT whose cut copy was taken, or 0 */
};

struct scan *scan_new(struct pass *pass, struct scan_options options);
void scan_free(struct scan *scan);

/* How many packets were selected. */
uint64_t scan_packets(const struct scan *scan);

/* False, with the reason, if no packet was taken that could be read. */
bool scan_has_packets(const struct scan *scan, GError **error);

/* The copy has its own bytes, but its context is still the tracker's. Free it with g_free. */
struct observation *observation_copy(const struct observation *observation);

#endif
