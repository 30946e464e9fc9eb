/* Checks the host as the responder of stateless RDMA (spec/stateless.md).
 *
 * Its cookies and its clock are opaque. The monitor knows a cookie by having seen it sent, and the
 * clock only by the values that the host has sent. */
#ifndef MONITOR_RESPONDER_H
#define MONITOR_RESPONDER_H

#include "host_state.h"

struct responder *responder_new(void);
void responder_free(struct responder *responder);

/* How many contexts and cookies the monitor holds for it. */
size_t responder_size(const struct responder *responder);

/* Whether the host has shown that it grants the extension to such an OPEN. */
bool responder_would_grant(const struct host_state *host, const struct wire_packet *open);

/* The first PSN of the stateless context with the packet's token, or NEVER. */
uint64_t responder_first_psn(const struct host_state *host, const struct host_packet *decoded);

/* Checks a GRANT that names the extension. Returns whether its context is a stateless one. */
bool responder_sent_grant(struct host_state *host, const struct host_packet *grant,
                          const struct wire_packet *open);

void responder_on_request(struct host_state *host, const struct host_packet *arrival);

/* A STATELESS_REPLY or a CLOCK. */
void responder_sent_reply(struct host_state *host, const struct host_packet *reply);

/* Returns false if the RESET does not answer a request. */
bool responder_sent_reset(struct host_state *host, const struct host_packet *reset);

#endif
