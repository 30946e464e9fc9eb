// SPDX-License-Identifier: GPL-2.0-or-later
// Shows the analysis of a RoCE packet in the tree and in the Info column.
#ifndef ROCE_TREE_H
#define ROCE_TREE_H

#include "roce-analysis.h"

typedef struct {
    bool is_checked;
    uint32_t right;
    bool is_wrong;
} roce_icrc_t;

void roce_tree_register(int proto);

// `analysis` is NULL for a damaged packet.
void roce_tree_add(tvbuff_t *tvb, packet_info *pinfo, proto_tree *root, const roce_place_t *place,
                   roce_icrc_t icrc, const roce_analysis_t *analysis);

#endif
