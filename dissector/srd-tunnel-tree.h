// SPDX-License-Identifier: GPL-2.0-or-later
// The fields and expert info of a tunnel message, and its part of the Info column.
#ifndef SRD_TUNNEL_TREE_H
#define SRD_TUNNEL_TREE_H

#include "srd-tunnel-parse.h"

typedef struct {
    bool is_repeat;
    uint32_t first_frame; // 0 if it is not known.
} tunnel_repeat_t;

void tunnel_tree_register(int proto);

// `pinfo` must still have the addresses of the outer packet.
void tunnel_tree_add(tvbuff_t *tvb, packet_info *pinfo, proto_tree *root,
                     const tunnel_message_t *message, tunnel_repeat_t repeat);

#endif
