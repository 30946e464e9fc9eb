// SPDX-License-Identifier: GPL-2.0-or-later
// The packet's own fields in the protocol tree.
#ifndef SRD_TREE_H
#define SRD_TREE_H

#include "srd-analysis.h"

void srd_tree_register(int proto);

// Adds the protocol's item and returns its subtree. `analysis` may be NULL.
proto_tree *srd_tree_add(tvbuff_t *tvb, packet_info *pinfo, proto_tree *root,
                         const srd_packet_t *packet, const srd_analysis_t *analysis);

#endif
