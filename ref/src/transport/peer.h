/* The devices that this one sends to, and the queues of WRs that wait for them.
 *
 * WRs wait with the peer and not in a context, so those that have not started outlive a reset
 * (SRD-CTX-7). Each local QP has a queue of its own for each peer, which is called a flow. Peers
 * and flows are reference-counted. The stateless AHs for an address have a peer of their own. */
#ifndef SRD_TRANSPORT_PEER_H
#define SRD_TRANSPORT_PEER_H

#include "transport/device_state.h"

/* What is left of an idle context: just enough to go on without a handshake. See dormant.h. */
struct srd_dormant {
    uint64_t token;
    uint64_t serial;
    uint64_t next_psn;
    srd_time retire_at; /* The record is valid only before this time, so 0 means none. */
    uint32_t psns_used; /* A late ACK for one may still have news in its ranges. It saturates. */
    uint32_t rtt;       /* The smoothed RTT. */
    uint32_t ce_count;  /* ECN echo's count of marks. */
    uint32_t idle_ms;   /* This and the next five are the terms of the GRANT. */
    uint16_t window;
    uint16_t max_packet;
    uint16_t ack_delay_us;
    unsigned capabilities : 2; /* SRD_CAN_ bits. */
    bool has_ecn : 1;
    uint8_t path; /* The one to use next. */
};

struct srd_peer {
    struct srd_entry entry;     /* In device->peers. Its number is 1 if it is stateless. */
    struct srd_address address; /* Its AHs, flows and contexts have no copy of this. */
    bool has_answered;          /* Whether a GRANT has come from that address since it was made. */
    uint32_t references;        /* One for each AH and each outbound context. */
    struct srd_device *device;  /* The local device. */
    /* The opening or active context, or NULL. Only lifecycle.c sets this pointer or follows it. */
    struct srd_outbound *current;
    struct srd_list flows;      /* Those that may have a WR, with the next in turn first. */
    struct srd_dormant dormant; /* Takes the place of `current` while that is idle. */
};

/* The send WRs of one local QP that wait to be sent to one peer. */
struct srd_flow {
    struct srd_entry entry;  /* In device->flows. */
    struct srd_list link;    /* In peer->flows. */
    struct srd_peer *peer;   /* The AHs of the flow's WRs keep it alive. */
    size_t references;       /* One for each WR until it completes, queued here or not. */
    struct srd_list wrs;     /* New WRs, oldest first. */
    struct srd_list resumed; /* WRs that had to pause, for an RNR or for their verdicts. */
    bool prefers_new;        /* Which of the two lists has the next turn. */
};

static inline bool srd_peer_is_stateless(const struct srd_peer *peer)
{
    return peer->entry.number;
}

/* Returns NULL if there is none. */
static inline struct srd_peer *srd_peer_find(const struct srd_device *device,
                                             const struct srd_address *address, bool is_stateless)
{
    return SRD_TABLE_FIND(&device->peers, address, is_stateless, struct srd_peer, entry);
}

/* Finds or creates the peer, and takes a reference. Returns NULL if memory ran out. */
struct srd_peer *srd_peer_get(struct srd_device *device, const struct srd_address *address,
                              bool is_stateless);
void srd_peer_put(struct srd_peer *peer);

/* Notes that its address has answered an OPEN. */
void srd_peer_on_grant(struct srd_peer *peer);

/* Returns the status for a WR whose deadline has passed (SRD-WR-6). */
enum srd_status srd_peer_timeout_status(const struct srd_peer *peer);

/* Finds or creates the flow, and takes a reference. Returns NULL if memory ran out. A QP's domain
 * has only one AH for the peer, so that AH's number stands for the peer in the key. */
struct srd_flow *srd_flow_get(struct srd_peer *peer, uint32_t ah, uint16_t qp_number);
void srd_flow_put(struct srd_flow *flow);

#endif
