/* The way of the host's packets into the tunnel: flows, their queues, and their messages. */
#ifndef TUNNEL_SENDER_H
#define TUNNEL_SENDER_H

#include "state.h"

/* Returns false if the packet has to go as plain IP. */
bool sender_take(struct tunnel *tunnel, const uint8_t *bytes, size_t size);

/* Posts waiting packets, as far as the device's backlog allows, and forgets idle flows. */
void sender_poll(struct tunnel *tunnel);

void sender_on_completion(struct tunnel *tunnel, const struct srd_completion *completion);

#endif
