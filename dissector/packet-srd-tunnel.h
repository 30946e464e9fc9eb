// SPDX-License-Identifier: GPL-2.0-or-later
// What the tunnel's dissector offers to programs that link it.
#ifndef PACKET_SRD_TUNNEL_H
#define PACKET_SRD_TUNNEL_H

// The members of a proto_plugin. SRD's must be registered too.
void proto_register_srd_tunnel(void);
void proto_reg_handoff_srd_tunnel(void);

#endif
