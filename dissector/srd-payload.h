// SPDX-License-Identifier: GPL-2.0-or-later
// Hands a packet's body to a sub-dissector.
#ifndef SRD_PAYLOAD_H
#define SRD_PAYLOAD_H

#include <epan/prefs.h>

#include "srd-analysis.h"

// Keys of the protocol's data in pinfo->pool.
enum {
    SRD_POOL_DEST_QP,
    SRD_POOL_PACKET_COUNT,
};

void srd_payload_register(int proto, module_t *preferences);

// `analysis` may be NULL. A sub-dissector's exception is shown, and not thrown on.
void srd_payload_dissect(tvbuff_t *tvb, packet_info *pinfo, proto_tree *root,
                         const srd_packet_t *packet, const srd_analysis_t *analysis);

#endif
