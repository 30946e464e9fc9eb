/* Shared by the two halves of the ledger: which contexts there are, and what happens in them. */
#ifndef LEDGER_BOOKS_H
#define LEDGER_BOOKS_H

#include "ledger/ledger.h"

struct ledger {
    struct ledger_hooks hooks;
    GHashTable *by_nonce;
    GHashTable *by_token;
    GHashTable *devices;
    GQueue contexts; /* the quietest first */
    uint64_t next_number;
    size_t ring_slots; /* in all contexts */
    struct histogram round_trips;
    struct stalls stalls;
};

/* Settles and frees what the context holds of its PSNs. */
void books_close(struct ledger *ledger, struct context *context);

#endif
