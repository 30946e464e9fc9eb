/* The SRD state of the peers that a scenario plays. It remembers the contexts that were granted in
 * either direction, so that a step has to give only those fields of a packet that are unusual. It
 * enforces nothing, since a scenario may send whatever it likes. */
#ifndef PEER_SCRIPTED_PEER_H
#define PEER_SCRIPTED_PEER_H

#include "common/prng.h"
#include "protocols/srd/codec/wire.h"

/* What a well-behaved peer would know when it makes a packet. */
struct peer_settings {
    uint16_t service_port; /* its own */
    uint64_t dest_qp;
    uint64_t qkey;
    uint64_t idle; /* these two go into a GRANT */
    uint64_t max_packet;
    uint64_t extensions; /* to ask for and to grant */
};

struct scripted_peer *scripted_peer_new(void);
void scripted_peer_free(struct scripted_peer *peer);

/* The UDP source port for the next packet that is filled in. */
uint16_t scripted_peer_next_port(const struct scripted_peer *peer);

/* Fills in the header of a packet of that type with the usual values. With a `trigger`, it is the
 * reply to that packet. */
void scripted_peer_fill(struct scripted_peer *peer, struct wire_packet *packet,
                        const struct wire_packet *trigger, const struct peer_settings *settings,
                        struct prng *prng);

/* A packet from the IUT. */
void scripted_peer_on_received(struct scripted_peer *peer, const struct wire_packet *packet,
                               uint64_t now);

/* A packet to the IUT. `mark` is any number, which scripted_peer_last_sent gives back. */
void scripted_peer_on_sent(struct scripted_peer *peer, const struct wire_packet *packet,
                           uint64_t mark);

/* The mark with which that PSN was last sent, or 0. */
uint64_t scripted_peer_last_sent(const struct scripted_peer *peer, uint64_t token, uint64_t psn);

/* NEVER for a token that no GRANT gave. */
uint64_t scripted_peer_first_psn(const struct scripted_peer *peer, uint64_t token);

/* The PSN after the highest that was sent with that token. */
uint64_t scripted_peer_next_psn(const struct scripted_peer *peer, uint64_t token);

/* The lowest floor that keeps that PSN within its context's window. */
uint64_t scripted_peer_lowest_floor(const struct scripted_peer *peer, uint64_t token, uint64_t psn);

/* Whether a data packet, or its RESPONSE, is longer than the GRANT of its token allows. */
bool scripted_peer_overruns(const struct scripted_peer *peer, const struct wire_packet *packet);

/* The extensions that the GRANT of that token gave. */
uint64_t scripted_peer_extensions(const struct scripted_peer *peer, uint64_t token);

/* Of the IUT's packets with that token, the cookie of the one with the highest clock; or 0. */
uint64_t scripted_peer_cookie(const struct scripted_peer *peer, uint64_t token);

/* What the IUT's clock shows by now, if it has run at the usual speed since that packet. */
uint64_t scripted_peer_iut_clock(const struct scripted_peer *peer, uint64_t token, uint64_t now);

/* The `ce_count` of the latest ACK that was sent with that token, or 0. */
uint64_t scripted_peer_ce_count(const struct scripted_peer *peer, uint64_t token);

/* The first GRANT that was sent for that nonce, or NULL. */
const struct wire_packet *scripted_peer_grant_for(const struct scripted_peer *peer, uint64_t nonce);

/* The nonces that have had a GRANT, as an array of uint64_t. */
const GArray *scripted_peer_granted_nonces(const struct scripted_peer *peer);

#endif
