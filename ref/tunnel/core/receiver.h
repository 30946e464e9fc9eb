/* The way of a peer's messages out of the tunnel. */
#ifndef TUNNEL_RECEIVER_H
#define TUNNEL_RECEIVER_H

#include "state.h"

/* The reorder buffer's `release`, whose context is the tunnel. */
void receiver_release(void *context, struct reorder_item *item, bool is_late);

/* Posts receive WRs until there are enough. */
void receiver_refill(struct tunnel *tunnel);

void receiver_on_completion(struct tunnel *tunnel, const struct srd_completion *completion);

#endif
