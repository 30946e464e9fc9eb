/* Shared by the parts of the ledger. */
#ifndef FLOWS_INTERNAL_H
#define FLOWS_INTERNAL_H

#include "flow_tracker.h"

struct flow_tracker {
    struct flow_tracker_hooks hooks;
    GHashTable *by_nonce;
    GHashTable *by_token;
    GHashTable *devices;
    GQueue contexts; /* the quietest first */
    GQueue busy;     /* those among them that have had a packet lately, in the same order */
    uint64_t next_number;
    size_t ring_slots; /* in all contexts */
    struct histogram round_trips;
    struct stalls stalls;
};

/* Finds or adds it. NULL if it is too old to be kept. */
struct entry *books_entry(struct flow_tracker *tracker, struct context *context, uint64_t psn);

/* The context has had a packet. One that has long had none gives memory back. */
void books_note_busy(struct flow_tracker *tracker, struct context *context);

/* Settles and frees what the context holds of its PSNs. */
void books_close(struct flow_tracker *tracker, struct context *context);

#endif
