/* The sender's side of the handshake (contexts.md). */
#ifndef OPENING_H
#define OPENING_H

#include "peer.h"

/* Gives the peer a new current context, and sends its OPEN. */
void opening_start(struct peer *peer);

/* False if the GRANT was of no use. */
bool opening_take_grant(struct device *device, const struct arrival *arrival);

#endif
