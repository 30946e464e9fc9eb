/* The hosts that a scenario plays: their contexts with the IUT, and the packets that they send. */
#ifndef STEPS_PEER_H
#define STEPS_PEER_H

#include "script.h"

struct peer *peer_new(void);
void peer_free(struct peer *peer);

/* Anything that the IUT did. Sets its first_psn. */
void peer_observe(struct script *script, struct record *packet);

/* The token that the step means: that of a packet which it names, or that of the latest context in
 * which the IUT is the sender, or the receiver. */
uint64_t peer_token(struct script *script, bool iut_sends);

/* NEVER for a token that no GRANT gave. */
uint64_t peer_first_psn(const struct script *script, uint64_t token);

/* Like script_value, with a relative PSN made absolute in that context. */
uint64_t peer_value(struct script *script, const struct argument *argument, bool iut_sends);
uint64_t peer_psn(struct script *script, const struct expression *expression, bool iut_sends);

/* The inbox's serial when that PSN was last injected, or 0. */
uint64_t peer_last_injected(const struct script *script, uint64_t token, uint64_t psn);

/* The PSN after the highest that was injected with that token. */
uint64_t peer_next_psn(const struct script *script, uint64_t token);

/* The lowest floor that keeps that PSN within its context's window. */
uint64_t peer_lowest_floor(const struct script *script, uint64_t token, uint64_t psn);

/* A packet from that host, with the values that a well-behaved one would put in it. With a trigger,
 * it is the reply to that. */
struct record *peer_draft(struct script *script, enum wire_type type, struct host *from,
                          const struct record *trigger);

/* Sends a draft now: as it is, or as the bytes given. */
void peer_send(struct script *script, struct record *packet);
void peer_send_as(struct script *script, const struct record *packet, struct srdlab_bytes datagram);

/* Makes it the context that steps mean when they name none. */
void peer_use_context(struct script *script, const struct record *grant, bool iut_sends);

/* The GRANT that was sent for that OPEN's nonce, or NULL. */
const struct wire_packet *peer_grant_for(const struct script *script, const struct record *open);

/* The nonces that have had a GRANT, as an array of uint64_t. */
const GArray *peer_granted_nonces(const struct script *script);

#endif
