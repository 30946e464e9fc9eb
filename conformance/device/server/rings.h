/* The data path: from a client's rings to the engine, and back. */
#ifndef DEVICE_RINGS_H
#define DEVICE_RINGS_H

#include "client.h"

/* Posts the WRs that the client has rung for. One that no sound client writes is an offence. */
void rings_post_rung_wrs(struct client *client);

/* The same without waiting for the doorbell, which a thread that has posted may be yet to ring. */
void rings_post_all_wrs(struct client *client);

/* Moves completions into the rings, as far as they have room. Gives whether that has made room for
 * WRs that were waiting. */
bool rings_deliver_completions(struct client *client);

#endif
