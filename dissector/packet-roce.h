// SPDX-License-Identifier: GPL-2.0-or-later
#ifndef PACKET_ROCE_H
#define PACKET_ROCE_H

// The members of a proto_plugin.
void proto_register_roce(void);
void proto_reg_handoff_roce(void);

// Forgets all connections. Wireshark calls it for each file.
void roce_connections_init(void);

#endif
