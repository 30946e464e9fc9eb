/* RoCE's part of the steps. */
#ifndef PEERS_ROCE_PEERS_H
#define PEERS_ROCE_PEERS_H

#include "runner/steps/peer_ops.h"

extern const struct peer_ops roce_peer_ops;

#endif
