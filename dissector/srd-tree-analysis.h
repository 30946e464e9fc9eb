// SPDX-License-Identifier: GPL-2.0-or-later
// Links, times and expert info in the protocol tree.
#ifndef SRD_TREE_ANALYSIS_H
#define SRD_TREE_ANALYSIS_H

#include "srd-analysis.h"

void srd_tree_analysis_register(int proto);

// `analysis` may be NULL: a packet can be malformed or break a rule without having a context.
void srd_tree_analysis_add(tvbuff_t *tvb, packet_info *pinfo, proto_tree *tree,
                           const srd_packet_t *packet, const srd_analysis_t *analysis);

#endif
