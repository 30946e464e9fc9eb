/* Peers: the handshake that brings one up, and the failures that make it plain again. */
#ifndef TUNNEL_PEER_H
#define TUNNEL_PEER_H

#include "state.h"

/* The largest inner packet in a message over that MTU. */
uint32_t peer_inner_mtu(const struct srd_address *address, uint32_t mtu);

/* The address's port does not matter. */
struct peer *peer_find(const struct tunnel *tunnel, const struct srd_address *address);

/* Finds or adds a peer for which there is traffic. Returns NULL if the host does not want it, or if
 * there is no room. */
struct peer *peer_get(struct tunnel *tunnel, const struct srd_address *address);

/* Sends a HELLO to a plain peer, unless one has failed too recently. */
void peer_greet(struct tunnel *tunnel, struct peer *peer);

void peer_on_hello(struct tunnel *tunnel, struct peer *peer, const struct message *hello);

/* Goes back to plain IP, with that state. */
void peer_fail(struct tunnel *tunnel, struct peer *peer, enum tunnel_state why);

void peer_say_bye(struct tunnel *tunnel, struct peer *peer);

/* Posts a SEND to the peer's tunnel. Returns false if memory ran out. */
bool peer_post(struct tunnel *tunnel, struct peer *peer, struct srd_qp *qp,
               struct srd_send_wr request);

/* A WR that peer_post posted, in that generation and at that time, has completed. Returns whether
 * it succeeded and is still of interest. */
bool peer_on_completion(struct tunnel *tunnel, struct peer *peer, uint32_t generation,
                        srd_time posted_at, enum srd_status status);

void peer_on_control_completion(struct tunnel *tunnel, const struct srd_completion *completion);

/* How long SRD may take to get a message through, before the tunnel does without it. */
srd_time peer_patience(const struct peer *peer);

#endif
