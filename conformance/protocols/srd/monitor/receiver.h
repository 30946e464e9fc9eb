/* The host as a receiver: its contexts, GRANTs and RESETs (spec/contexts.md). */
#ifndef MONITOR_RECEIVER_H
#define MONITOR_RECEIVER_H

#include "view.h"

enum {
    LONGEST_REPLY_RUN = 7,
};

/* Replies to successive transmissions that left from one port. */
struct reply_run {
    uint64_t port;
    uint64_t attempt;
    unsigned length;
};

struct inbound {
    struct key key; /* the sender and the token */
    struct wire_packet grant;
    uint64_t last_used;
    bool established;
    bool gone; /* it has shown that it dropped the context */
    struct reply_run grant_run;

    uint64_t floor;
    uint64_t known_floor;   /* the one that it must know by now */
    uint64_t settled_floor; /* the one that even a delayed ACK must show */
    uint64_t shown_floor;
    GHashTable *slots;
    GQueue arrival_order;
};

struct receiver *receiver_new(void);
void receiver_free(struct receiver *receiver);
size_t receiver_size(const struct receiver *receiver);

/* The context that the host's ACK or RESPONSE belongs to, or NULL after a complaint. */
struct inbound *receiver_context_of_reply(struct view *view, const struct seen *reply);

/* The host has shown that it took a data packet which arrived at that time. */
void receiver_on_use(struct view *view, struct inbound *context, uint64_t time);

void receiver_judge_reply_port(struct view *view, struct reply_run *run, const struct seen *reply);

void receiver_on_open(struct view *view, const struct seen *open);
void receiver_on_data(struct view *view, const struct seen *data);
void receiver_sent_grant(struct view *view, const struct seen *grant);
void receiver_sent_reset(struct view *view, const struct seen *reset);

#endif
