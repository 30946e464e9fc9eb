/* The packets that wait for one peer, in the manner of FQ-CoDel (RFC 8290): flows take turns, one
 * that has just woken goes first, and one that keeps a queue is told of congestion. */
#ifndef TUNNEL_QUEUE_H
#define TUNNEL_QUEUE_H

#include "buffers.h"

struct flow {
    struct srd_entry entry;   /* By the destination, the source port and the protocol. */
    struct srd_list use_link; /* In the tunnel's list of flows. */
    struct peer *peer;
    srd_time last_used;
    struct srd_address destination;
    enum message_type type;
    uint32_t number;
    uint32_t next_sequence;
    struct srd_list posted; /* Buffers, oldest first, like the next. */
    /* The rest belongs to queue.c. */
    struct srd_list waiting;
    struct srd_list turn_link;
    size_t waiting_count;
    srd_time signal_at; /* CoDel's next drop or mark; 0 while the delay is below the target. */
    srd_time last_signal;
    uint32_t signals; /* In this spell of congestion. */
    unsigned credit;  /* The packets that are left of its turn. */
};

struct queue {
    struct srd_list new_flows;
    struct srd_list old_flows;
    size_t count; /* Of packets. */
};

enum queue_verdict {
    QUEUE_SEND,
    QUEUE_SIGNAL, /* Mark it, or else drop it. */
    QUEUE_DROP,
};

void queue_init(struct queue *queue);
void queue_init_flow(struct flow *flow);

void queue_add(struct queue *queue, struct buffer *buffer, srd_time now);

/* Takes the packet whose turn it is. The queue must have one. */
struct buffer *queue_take(struct queue *queue);

/* Takes that flow's oldest packet. */
struct buffer *queue_take_from(struct queue *queue, struct flow *flow);

/* Returns NULL if the queue is empty. */
struct flow *queue_longest(const struct queue *queue);

/* Judges a packet that has just been taken by how long it has waited. */
enum queue_verdict queue_judge(const struct buffer *buffer, srd_time now, srd_time rtt);

#endif
