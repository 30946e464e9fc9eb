/* Shared by the parts of the flow tracker. */
#ifndef FLOWS_INTERNAL_H
#define FLOWS_INTERNAL_H

#include "flow_tracker.h"

struct flow_tracker {
    struct flow_tracker_hooks hooks;
    GHashTable *by_nonce;
    GHashTable *by_token;
    GHashTable *devices;
    GQueue contexts; /* the least recently used first */
    GQueue active;   /* those among them that have had a packet lately, in the same order */
    uint64_t next_number;
    size_t timelines;
    size_t ring_slots; /* in all contexts */
    struct histogram round_trips;
    struct stalls stalls;
};

/* Finds or adds the PSN's record. NULL if it is too old to be kept. */
struct psn_record *ring_get_psn(struct flow_tracker *tracker, struct context *context,
                                uint64_t psn);

/* Notes that the context has had a packet, and shrinks the ring of one that has long had none. */
void ring_note_activity(struct flow_tracker *tracker, struct context *context);

/* Finalizes all of the context's PSNs, and frees its ring. */
void ring_close(struct flow_tracker *tracker, struct context *context);

/* Notes what a packet of stateless RDMA shows of the clock and the floor. Returns false if the
 * context is an ordinary one, in which the packet means nothing. */
bool stateless_take(struct context *context, const struct observation *observation);

#endif
