/* Checks the host as the requester of stateless RDMA: its cookies, and the leases of its WRITEs
 * (spec/stateless.md). sequence.c checks its PSNs, as in any other context. */
#ifndef MONITOR_LEASES_H
#define MONITOR_LEASES_H

#include "host_state.h"

struct outbound_context;
struct sent_packet;
struct wr;

/* What the requester has been told of the responder's clock in one stateless context. */
struct clock_view {
    uint64_t highest;    /* that it may have seen */
    uint64_t arrived;    /* the highest in a packet that it was not free to ignore */
    uint64_t known;      /* the same, among those that it must have acted on by now */
    uint64_t known_at;   /* when that one arrived */
    GHashTable *cookies; /* each with the highest clock that it came with */
    guint prune_at;      /* the size at which the outdated ones are next removed */
    uint64_t probed_at;  /* the first PROBE since the latest CLOCK; or NEVER */
    bool has_deadline;   /* a check of its probing is scheduled */
};

/* The context has been granted. */
void leases_begin(struct host_state *host, struct outbound_context *context);

/* A packet has brought a cookie and a clock. Unless `is_sure`, the host may ignore it. */
void leases_on_clock(struct host_state *host, struct outbound_context *context,
                     const struct wire_packet *reply, bool is_sure);

/* The host has sent a request. `sent` is NULL for a PROBE. */
void leases_on_request(struct host_state *host, struct outbound_context *context,
                       struct sent_packet *sent, const struct wire_packet *request);

/* A copy of that packet has been answered with `expired`. */
void leases_on_expired(struct host_state *host, struct sent_packet *sent,
                       const struct wire_packet *reply);

/* All the packets of a stateless WRITE have their verdicts. */
void leases_on_verdicts(struct host_state *host, struct wr *wr);

void leases_on_reset(struct host_state *host, const struct outbound_context *context);

/* Checks the completion of a WRITE that has begun in a stateless context. Returns true if that
 * settles whether the status is right, so that version 1's rules have nothing to add. */
bool leases_check_completion(struct host_state *host, const struct wr *wr, uint64_t status);

#endif
