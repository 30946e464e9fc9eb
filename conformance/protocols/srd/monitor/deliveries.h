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

/* A new PSN that may be delivered. NULL if the packet makes no receive completion; the functions
 * below take NULL too. The caller releases it. */
struct message *deliveries_expect(struct host_state *host, const struct host_packet *decoded);
void deliveries_release(struct host_state *host, struct message *message);

void deliveries_on_verdict(struct host_state *host, struct message *message, uint64_t verdict,
                           uint64_t arrived_at);

/* Takes NULL. */
bool deliveries_has_made(const struct message *message);

/* A packet that this rule forbids it to deliver. */
void deliveries_forbid(struct host_state *host, const struct host_packet *decoded,
                       const char *rule);

void deliveries_on_datagram(struct host_state *host, const struct host_packet *decoded);
void deliveries_on_received(struct host_state *host, const struct srdlab_event *received);

#endif
