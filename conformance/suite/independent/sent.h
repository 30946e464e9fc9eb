/* A data packet from its first transmission until its PSN is resolved (reliability.md). */
#ifndef SENT_H
#define SENT_H

#include "context.h"

struct sent_packet {
    struct context *context;
    struct work *work;
    struct piece piece;
    uint64_t psn;
    struct history history;
    unsigned path; /* of the latest transmission */
    uint64_t jitter;
    bool is_lost; /* or else it is in flight */
    struct alarm alarm;
    GList work_link;
    GList lost_link;
};

/* Gives the piece the next PSN, and sends it. */
void sent_begin(struct context *context, struct work *work, struct piece piece);

/* Only for a packet that is taken for lost. */
void sent_retransmit(struct sent_packet *sent);

/* Frees it, whether it has a verdict or is given up (SRD-SEQ-6). */
void sent_resolve(struct sent_packet *sent);

#endif
