/* One pass over a capture, which hands on the SRD packets that are selected. It keeps only the
 * frames that open a context and a bounded lookahead, so a file of any size will do, or a pipe. */
#ifndef SCAN_SCAN_H
#define SCAN_SCAN_H

#include "capture/input.h"
#include "selection.h"

#define SNAP_ADVICE "256 keeps the headers, and only whole packets can be judged"

struct scan_options {
    char *const *paths;
    const struct selectors *selectors;
    const char *extract; /* a file for the frames that are selected, or NULL */
    struct flow_tracker *tracker;
    /* Gets each selected packet, which the tracker has identified, and should pass it to
     * flow_tracker_record. A context's opening comes first, even if it lies before --from. */
    void (*take)(void *owner, const struct observation *observation);
    void *owner;
    struct source *opened; /* as for input_open */
};

struct scan {
    struct input *input;
    uint64_t epoch;                     /* the first frame's time since 1970 */
    uint64_t duration;                  /* to the latest frame */
    uint64_t found;                     /* SRD packets, selected or not */
    uint64_t taken[PACKET_DAMAGED + 1]; /* selected packets, by enum condition */
    uint64_t copies;           /* of packets that were seen at another tap; not among the others */
    uint64_t truncated_frames; /* of any kind */
    uint64_t extracted;        /* frames written to `extract` */
};

/* Reads the whole capture, and then closes the tracker. NULL on error. */
struct scan *scan_run(const struct scan_options *options, GError **error);
void scan_free(struct scan *scan);

/* How many packets were selected. */
uint64_t scan_packets(const struct scan *scan);

/* False, with the reason, if no packet was taken that could be read. */
bool scan_has_packets(const struct scan *scan, GError **error);

/* The copy has its own bytes, but its context is still the tracker's. Free it with g_free. */
struct observation *observation_copy(const struct observation *observation);

#endif
