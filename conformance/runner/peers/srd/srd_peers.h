/* SRD's part of the steps. */
#ifndef PEERS_SRD_PEERS_H
#define PEERS_SRD_PEERS_H

#include "runner/steps/peer_ops.h"

extern const struct peer_ops srd_peer_ops;

#endif
