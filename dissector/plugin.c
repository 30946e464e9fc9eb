// SPDX-License-Identifier: GPL-2.0-or-later
// The symbols that Wireshark looks for in a plugin.
#define WS_BUILD_DLL

#include <epan/proto.h>
#include <ws_symbol_export.h>

#include "packet-efa-rdm.h"
#include "packet-roce.h"
#include "packet-srd-tunnel.h"
#include "packet-srd.h"
#include "srd-compat.h"

#if SRD_WIRESHARK_4_4
#include <wsutil/plugins.h>
#endif

WS_DLL_PUBLIC_DEF const char plugin_version[] = SRD_PLUGIN_VERSION;
WS_DLL_PUBLIC_DEF const int plugin_want_major = WIRESHARK_VERSION_MAJOR;
WS_DLL_PUBLIC_DEF const int plugin_want_minor = WIRESHARK_VERSION_MINOR;

WS_DLL_PUBLIC void plugin_register(void);

void plugin_register(void)
{
    static const proto_plugin srd = {
        .register_protoinfo = proto_register_srd,
        .register_handoff = proto_reg_handoff_srd,
    };
    static const proto_plugin efa_rdm = {
        .register_protoinfo = proto_register_efa_rdm,
        .register_handoff = proto_reg_handoff_efa_rdm,
    };
    static const proto_plugin tunnel = {
        .register_protoinfo = proto_register_srd_tunnel,
        .register_handoff = proto_reg_handoff_srd_tunnel,
    };
    static const proto_plugin roce = {
        .register_protoinfo = proto_register_roce,
        .register_handoff = proto_reg_handoff_roce,
    };
    proto_register_plugin(&srd);
    proto_register_plugin(&tunnel);
    proto_register_plugin(&efa_rdm);
    proto_register_plugin(&roce);
}

#if SRD_WIRESHARK_4_4
WS_DLL_PUBLIC uint32_t plugin_describe(void);

uint32_t plugin_describe(void)
{
    return WS_PLUGIN_DESC_DISSECTOR;
}
#endif
