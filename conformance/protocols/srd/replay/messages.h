/* The WRs that would explain a sender's packets. */
#ifndef REPLAY_MESSAGES_H
#define REPLAY_MESSAGES_H

#include "flow.h"

/* One packet, or the contiguous segments of a READ or WRITE, with any retries after an RNR. */
struct message {
    unsigned number;
    const struct flow_packet *first;
    const struct flow_packet *with_immediate; /* or NULL */
    GPtrArray *segments;                      /* the first packet of each PSN, in order */
    GByteArray *bytes;                        /* none for a READ */
    uint64_t size;
};

/* Of struct message, by the packet that each begins with. */
GHashTable *messages_find(const struct flow *flow, const struct srdlab_address *sender);

#endif
