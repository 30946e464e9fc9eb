/* Joins the steps to the scripted peer: finds the context that a step means, and sends packets. */
#ifndef SRD_PEER_H
#define SRD_PEER_H

#include "protocols/srd/peer/scripted_clock.h"
#include "protocols/srd/peer/scripted_peer.h"
#include "protocols/srd/protocol/srd_protocol.h"
#include "runner/steps/match.h"

struct srd_peers {
    struct scripted_peer *state;
    struct scripted_clock clock;
    struct answers *answers;
    uint64_t (*tokens)[2]; /* of the latest context, by host and by whether the IUT sends */
};

static inline struct srd_peers *peers_of(const struct script *script)
{
    return script->peers;
}

/* Anything that the IUT did. Sets the record's first_psn. */
void peer_observe(struct script *script, struct record *record);

/* Makes it the context that steps mean when they name none. */
void peer_use_context(struct script *script, const struct record *grant, bool iut_sends);

/* The token that the step means: that of a packet which it names, or that of the latest context in
 * which the IUT is the sender, or the receiver. */
uint64_t peer_token(struct script *script, bool iut_sends);

/* Like script_value and script_evaluate, with a relative PSN made absolute in that context. */
uint64_t peer_value(struct script *script, const struct argument *argument, bool iut_sends);
uint64_t peer_psn(struct script *script, const struct expression *expression, bool iut_sends);

/* A packet from that host, with the values that a well-behaved one would put in it. With a trigger,
 * it is the reply to that. */
struct record *peer_make_packet(struct script *script, enum wire_type type, struct host *from,
                                const struct record *trigger);

/* Gives such a packet the codepoint and the count of marks that its context calls for, if any. */
void peer_add_ecn(const struct script *script, struct record *packet);

/* Gives a packet of stateless RDMA the cookie, clock and lease that suit its token at this time. */
void peer_add_stateless(const struct script *script, struct record *packet, uint64_t lease);

/* Whether an OPEN or a GRANT of the peers has the longer header of stateless RDMA. */
bool peer_has_stateless_header(const struct script *script, const struct record *packet);

/* The clock of the scripted responders, and the step that changes it. */
uint64_t peer_clock(const struct script *script);
void peer_set_clock(struct script *script);

/* As `refine_match` in struct peer_ops. */
void peer_refine_match(struct script *script, struct match *match);

/* A sender may retire a context at any time, and a script that expects more in it cannot go on. */
bool peer_sees_new_context(const struct script *script, const struct match *match);

/* Sends such a packet now: as it is, or as the bytes given. */
void peer_send(struct script *script, struct record *packet);
void peer_send_as(struct script *script, const struct record *packet, struct srdlab_bytes datagram);

#endif
