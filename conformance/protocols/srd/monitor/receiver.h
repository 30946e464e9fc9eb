/* The host as a receiver: its contexts, GRANTs and RESETs (spec/contexts.md). */
#ifndef MONITOR_RECEIVER_H
#define MONITOR_RECEIVER_H

#include "host_state.h"

/* Replies to successive transmissions that left from one port. */
struct reply_run {
    uint64_t port;
    uint64_t attempt;
    unsigned length;
};

struct inbound_context {
    struct key key; /* the sender and the token */
    struct wire_packet grant;
    uint64_t last_used;
    bool established;
    bool gone; /* it has shown that it dropped the context */
    struct reply_run grant_run;

    uint64_t floor;
    uint64_t known_floor;    /* the one that it must know by now */
    uint64_t required_floor; /* the one that even a delayed ACK must show */
    uint64_t shown_floor;
    GHashTable *psns;
    GQueue arrival_order;
};

struct receiver *receiver_new(void);
void receiver_free(struct receiver *receiver);
size_t receiver_size(const struct receiver *receiver);

/* The context that the host's ACK or RESPONSE belongs to, or NULL after a complaint. */
struct inbound_context *receiver_context_of_reply(struct host_state *host,
                                                  const struct host_packet *reply);

/* The context of an arriving data packet, or NULL if the host has none and must send a RESET. Sets
 * `must_exist` to false if the host may have dropped the context, and so may send one. */
struct inbound_context *receiver_context_of_data(struct host_state *host,
                                                 const struct host_packet *data, bool *must_exist);

/* The host has shown that it took a data packet which arrived at that time. */
void receiver_on_use(struct host_state *host, struct inbound_context *context, uint64_t time);

void receiver_check_reply_port(struct host_state *host, struct reply_run *run,
                               const struct host_packet *reply);

void receiver_on_open(struct host_state *host, const struct host_packet *open);
void receiver_sent_grant(struct host_state *host, const struct host_packet *grant);
void receiver_sent_reset(struct host_state *host, const struct host_packet *reset);

#endif
