/* Finds the connection of each packet. A packet names only its destination QP, so a response is
 * matched to its requests by the connection manager's messages, or else by its PSN. */
#ifndef ROCE_TRACKER_H
#define ROCE_TRACKER_H

#include "connection.h"

enum {
    ROCE_MAX_QPS = 8192,
};

/* The hooks must outlive it. */
struct roce_tracker *roce_tracker_new(const struct roce_hooks *hooks);
void roce_tracker_free(struct roce_tracker *tracker);

/* NULL if the packet belongs to no connection, or to one that cannot be told. */
struct roce_connection *roce_tracker_identify(struct roce_tracker *tracker,
                                              const struct roce_packet *packet);

/* Whether packets went without a connection because there are more than ROCE_MAX_QPS. */
bool roce_tracker_has_overflowed(const struct roce_tracker *tracker);

/* Closes the connections that are still open. */
void roce_tracker_close(struct roce_tracker *tracker);

#endif
