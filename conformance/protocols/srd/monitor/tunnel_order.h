/* Checks the flow numbers, sequence numbers and flow floors of ORDERED messages against each other:
 * SRD-TUN-7 to SRD-TUN-9. It remembers the latest messages of the most recently used flows. */
#ifndef MONITOR_TUNNEL_ORDER_H
#define MONITOR_TUNNEL_ORDER_H

#include "protocols/monitor/check.h"
#include "protocols/srd/codec/tunnel_message.h"
#include "protocols/srd/flows/flow_tracker.h"

struct tunnel_order *tunnel_order_new(void);
void tunnel_order_free(struct tunnel_order *order);

/* The message is the body of `send`. */
void tunnel_order_check(struct tunnel_order *order, struct checker *checker,
                        const struct observation *send, const struct tunnel_message *message);

#endif
