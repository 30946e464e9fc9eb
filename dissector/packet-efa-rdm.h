// SPDX-License-Identifier: GPL-2.0-or-later
// What the EFA RDM dissector offers to programs that link it.
#ifndef PACKET_EFA_RDM_H
#define PACKET_EFA_RDM_H

// The members of a proto_plugin. SRD's must be registered too.
void proto_register_efa_rdm(void);
void proto_reg_handoff_efa_rdm(void);

#endif
