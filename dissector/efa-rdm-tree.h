// SPDX-License-Identifier: GPL-2.0-or-later
// Shows an EFA RDM packet's fields and findings in the tree.
#ifndef EFA_RDM_TREE_H
#define EFA_RDM_TREE_H

#include <epan/packet.h>

#include "efa-rdm-parse.h"

void efa_rdm_tree_register(int proto);

void efa_rdm_tree_add(tvbuff_t *tvb, packet_info *pinfo, proto_tree *root,
                      const efa_rdm_packet_t *packet);

#endif
