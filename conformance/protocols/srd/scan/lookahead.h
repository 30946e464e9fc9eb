/* Frames that have been read but are not yet taken. They show whether a packet that the snap length
 * cut is whole in a later frame, as it is when two captures were merged. */
#ifndef SCAN_LOOKAHEAD_H
#define SCAN_LOOKAHEAD_H

#include "capture/pass.h"
#include "filter.h"

/* A packet, and where it was seen. */
struct located_packet {
    struct observation observation;
    const struct placed_frame *placed;
    uint64_t tap;
};

/* The filter must outlive it. */
struct lookahead *lookahead_new(const struct filter *filter);
void lookahead_free(struct lookahead *lookahead);

/* Adds a copy of the frame at the end. */
void lookahead_push(struct lookahead *lookahead, const struct placed_frame *placed);

/* The oldest frame, which is valid until it is popped; or NULL. */
const struct placed_frame *lookahead_first(const struct lookahead *lookahead);
void lookahead_pop(struct lookahead *lookahead);

bool lookahead_is_full(const struct lookahead *lookahead);

/* Replaces a cut packet by its whole copy, if one of the frames has one that is still unclaimed.
 * The time stays that of the cut packet. */
void lookahead_claim_whole(struct lookahead *lookahead, struct located_packet *cut);

/* Whether that packet of the oldest frame has been claimed. */
bool lookahead_is_claimed(const struct lookahead *lookahead, const struct observation *observation);

#endif
