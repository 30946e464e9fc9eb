/* The state that the modules of an endpoint share. */
#ifndef TUNNEL_STATE_H
#define TUNNEL_STATE_H

#include "queue.h"
#include "support/timer.h"
#include "tunnel.h"

/* Keeps the device's backlog for a peer at about what it sends in a millisecond. More would be a
 * queue that no flow can pass, and less would break up its batches. */
struct backlog_limit {
    size_t backlog; /* After the latest post. */
    size_t drained; /* In this period. */
    size_t drained_before;
    srd_time period_end;
};

struct peer {
    struct tunnel_peer shown;
    struct srd_entry entry;
    struct srd_list use_link;
    struct srd_timer timer;
    bool has_ah;
    uint32_t ah;
    /* Rises whenever its WRs are flushed, so that their completions can be told from later ones. */
    uint32_t generation;
    uint32_t own_mtu;  /* As its HELLO gives it. */
    unsigned failures; /* In a row. */
    srd_time retry_at; /* No greeting is sent before this. */
    srd_time up_since;
    srd_time last_used;
    srd_time last_progress; /* When a WR last succeeded, or was posted while none was pending. */
    size_t pending;         /* WRs of this generation. */
    size_t controls;        /* WRs other than inner packets, of any generation. */
    size_t flows;
    size_t buffers;
    struct queue queue;
    struct srd_list busy_link; /* In the tunnel's `busy` while the queue may have packets. */
    struct backlog_limit limit;
};

struct tunnel {
    struct tunnel_config config;
    struct tunnel_host host;
    struct srd_env env;
    struct srd_pool pool;
    struct srd_wheel wheel;
    struct tunnel_counters counters;
    srd_time now;
    bool has_posted; /* Since tunnel_poll last returned. */

    struct srd_pd *pd;
    struct srd_cq *cq;
    struct srd_qp *qp;         /* Receives everything, and sends inner packets. */
    struct srd_qp *control_qp; /* Sends the other messages, which so wait behind none. */
    struct buffers send_buffers;
    struct buffers receive_buffers;
    size_t receives_posted;
    struct buffer *padding; /* A PROBE of the largest size. */

    struct srd_table peers;
    struct srd_list peers_by_use; /* The least recently used first, like flows_by_use. */
    struct srd_list busy;
    struct srd_table flows;
    struct srd_list flows_by_use;
    uint32_t next_flow_number;
    struct reorder reorder;
};

#endif
