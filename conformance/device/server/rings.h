/* The data path: from a client's rings to libsrd, and back. */
#ifndef DEVICE_RINGS_H
#define DEVICE_RINGS_H

#include "client.h"

/* Posts the client's new WRs to libsrd, if it has rung the doorbell. A malformed WR or ring
 * index sets client->violation. */
void rings_post_rung_wrs(struct client *client);

/* Does the same whether or not the doorbell has rung, since a thread may have written its WR and
 * not yet rung. */
void rings_post_all_wrs(struct client *client);

/* Moves completions into the CQ rings, as far as those have room. Returns true if WRs that were
 * left in their rings should be tried again. */
bool rings_deliver_completions(struct client *client);

#endif
