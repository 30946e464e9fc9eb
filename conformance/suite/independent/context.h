/* A context at its sender (contexts.md). */
#ifndef CONTEXT_H
#define CONTEXT_H

#include "congestion.h"
#include "history.h"
#include "paths.h"
#include "peer.h"

struct context {
    struct device *device;
    struct peer *peer;
    GList link;
    uint64_t serial; /* tells it from the peer's other contexts, even those that are gone */
    struct congestion congestion;
    struct paths paths;

    /* The opening */
    uint64_t nonce;
    struct history opens;
    unsigned open_path;
    uint64_t open_deadline;
    struct alarm open_alarm;

    /* The GRANT's terms */
    uint64_t token; /* 0 while it is opening */
    uint64_t first_psn;
    uint64_t window;
    uint64_t idle;
    uint64_t offers;
    size_t packet_limit;
    bool has_ecn;

    uint64_t next_psn;
    GTree *unresolved; /* struct sent_packet by PSN */
    uint64_t unresolved_bytes;
    GQueue lost; /* those that wait for a retransmission */
    bool has_verdict;
    uint32_t ce_count;
    uint64_t answered_at;  /* when the last packet that was answered left */
    uint64_t unused_since; /* NEVER while the peer has WRs */

    /* SRD-CC-2 */
    uint64_t unanswered_since; /* the first transmission after the latest reply, or NEVER */
    uint64_t latest_sent;
    bool is_silent;
};

/* It becomes the peer's current context. */
struct context *context_new(struct peer *peer);

/* It has to be without unresolved PSNs. */
void context_free(struct context *context);

struct context *context_find(const struct peer *peer, uint64_t token);
uint64_t context_unresolved_count(const struct context *context);

/* The unresolved packet with the lowest PSN from that one on, or NULL. */
struct sent_packet *context_packet_from(const struct context *context, uint64_t psn);
uint64_t context_floor(const struct context *context);

/* SRD-CTX-8: whether it is too late for a PSN, if the last answered packet was made at `sent_at`.
 */
bool context_is_stale(const struct device *device, uint64_t sent_at, uint64_t idle);

/* Whether an active context is to get no more PSNs. */
bool context_should_retire(const struct context *context);

/* Whether the limits on unresolved PSNs allow another, with that many bytes. */
bool context_has_room(const struct context *context, uint64_t size);

/* The earliest time at which the back-off for a silent peer allows a transmission. */
uint64_t context_backoff_time(struct context *context);

void context_note_transmission(struct context *context);
void context_note_reply(struct context *context);
void context_note_empty(struct context *context);

#endif
