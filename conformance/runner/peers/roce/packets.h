/* The packets of the scripted peers. */
#ifndef ROCE_PACKETS_H
#define ROCE_PACKETS_H

#include "connections.h"

/* A packet of that type for that connection, with the values that a well-behaved peer would give.
 */
struct record *packet_new(struct script *script, const struct connection *connection,
                          enum roce_operation type);

/* Makes it the response with that PSN to the request, which may be NULL. */
void packet_make_response(struct record *response, const struct connection *connection,
                          const struct record *request, uint64_t psn, uint64_t verdict);

/* Sends it now, as it is. */
void packet_send(struct script *script, struct record *packet);

/* The steps. */
void packet_inject(struct script *script);
void packet_inject_raw(struct script *script);

#endif
