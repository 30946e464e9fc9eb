/* Checks the host as a receiver: its contexts, GRANTs and RESETs (spec/contexts.md). */
#ifndef MONITOR_RECEIVER_H
#define MONITOR_RECEIVER_H

#include "host_state.h"

/* Replies to successive transmissions that left from one port. */
struct reply_run {
    uint64_t port;
    uint64_t attempt;
    unsigned length;
};

/* A context that the host has granted. */
struct inbound_context {
    struct key key; /* the sender and the token */
    struct wire_packet grant;
    uint64_t last_used;      /* the arrival of the latest packet that restarted its idle time */
    uint64_t last_named;     /* the arrival of the latest packet that may have */
    GList recent_link;       /* its data is NULL unless it is established, and was lately named */
    bool established;        /* it has certainly taken a data packet */
    bool may_be_established; /* a data packet has named it */
    bool gone;               /* it has shown that it dropped the context */
    struct reply_run grant_run;

    uint64_t floor;          /* the highest in any data packet that has arrived */
    uint64_t sure_floor;     /* the highest in one that the host was not free to lose */
    uint64_t known_floor;    /* the floor that the host must know by now */
    uint64_t required_floor; /* the floor that even a delayed ACK must show */
    uint64_t shown_floor;    /* in an ACK that no later one can have overtaken */
    uint64_t newer_floor;    /* in a later ACK, which becomes that after the slack */
    uint64_t newer_floor_at;
    uint64_t marks;       /* the SENDs and WRITEs with CE that it may have taken */
    uint64_t known_marks; /* those that it must have taken by now */
    GHashTable *psns;     /* verdicts.c's state of each PSN; NULL before the first */
    GQueue duplicates;    /* those whose verdict is owed again, oldest first */
    GQueue arrival_order; /* the same, oldest first */
};

struct receiver *receiver_new(void);
void receiver_free(struct receiver *receiver);

/* How many contexts the monitor holds for it. */
size_t receiver_size(const struct receiver *receiver);

/* The context with the packet's token, even if it is gone; or NULL. */
struct inbound_context *receiver_find(const struct host_state *host,
                                      const struct host_packet *decoded);

/* The context that the host's ACK or RESPONSE belongs to, or NULL after reporting a violation. */
struct inbound_context *receiver_context_of_reply(struct host_state *host,
                                                  const struct host_packet *reply);

/* The context of an arriving data packet, or NULL if the host has none and must send a RESET. Sets
 * `must_exist` to false if the host may have dropped the context, and so may send one. */
struct inbound_context *receiver_context_of_data(struct host_state *host,
                                                 const struct host_packet *data, bool *must_exist);

/* Whether the packet is longer than the host has to take. `context` may be NULL. */
bool packet_may_be_lost(const struct host_state *host, const struct inbound_context *context,
                        const struct host_packet *data);

/* The host has shown that it took a data packet which arrived at that time. */
void receiver_on_use(struct inbound_context *context, uint64_t time);

/* Adds the reply to that transmission to the run, and checks SRD-PATH-5. */
void receiver_check_reply_port(struct host_state *host, struct reply_run *run,
                               const struct host_packet *reply, uint64_t attempt);

/* The same, where the host keeps no state for the trigger's nonce or PSN. */
void receiver_check_port_for(struct host_state *host, const struct host_packet *reply,
                             const struct wire_packet *trigger);

/* Whether a data packet of version 1 has arrived that this RESET may answer. Unless `before` is
 * NEVER, the packet has to have come before then, and to need an answer. */
bool receiver_awaits_reset(const struct host_state *host, const struct host_packet *reset,
                           uint64_t before);

/* Takes back a RESET that was put down to a data packet which came after that time, if it could
 * answer that stateless request instead. Returns whether there was one. */
bool receiver_yield_reset(const struct host_state *host, const struct host_packet *request,
                          uint64_t after);

void receiver_on_open(struct host_state *host, const struct host_packet *open);
void receiver_sent_grant(struct host_state *host, const struct host_packet *grant);
void receiver_sent_reset(struct host_state *host, const struct host_packet *reset);

#endif
