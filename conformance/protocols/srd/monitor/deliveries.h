/* Matches receive completions with the packets that arrived.
 *
 * Nothing but its content ties a completion to a packet, and two messages may be equal. So equal
 * messages are counted together: no more are delivered than arrived and were not rejected, and no
 * fewer than were accepted. */
#ifndef MONITOR_DELIVERIES_H
#define MONITOR_DELIVERIES_H

#include "host_state.h"

struct message;

struct deliveries *deliveries_new(void);
void deliveries_free(struct deliveries *deliveries);

/* Notes a packet with a new PSN, which the host may deliver. The caller releases the result. It is
 * NULL if the packet makes no receive completion; the functions below accept NULL. */
struct message *deliveries_expect(struct host_state *host, const struct host_packet *decoded);
void deliveries_release(struct host_state *host, struct message *message);

/* The host has shown its verdict. An accepted message must be delivered, a rejected one not. */
void deliveries_on_verdict(struct host_state *host, struct message *message, uint64_t verdict,
                           uint64_t arrived_at);

/* Whether the host has delivered the message for every PSN that carried it. */
bool deliveries_was_delivered(const struct message *message);

/* Notes a packet that this rule forbids the host to deliver. */
void deliveries_forbid(struct host_state *host, const struct host_packet *decoded,
                       const char *rule);

/* Notes a copy of the PSN of `first`, which the host may deliver if its content differs. */
void deliveries_allow_other(struct host_state *host, const struct host_packet *decoded,
                            const struct message *first);

/* A UD packet has arrived. */
void deliveries_on_datagram(struct host_state *host, const struct host_packet *decoded);

/* The host has made a receive completion. */
void deliveries_on_received(struct host_state *host, const struct srdlab_event *received);

#endif
