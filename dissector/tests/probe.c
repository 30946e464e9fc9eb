// SPDX-License-Identifier: GPL-2.0-or-later
// A heuristic sub-dissector for the tests. It takes every body, and shows the struct that came
// with it in the field srd_probe.info.
#define WS_BUILD_DLL

#include <epan/packet.h>

#include "packet-srd.h"
#include "srd-compat.h"

WS_DLL_PUBLIC_DEF const char plugin_version[] = "0";
WS_DLL_PUBLIC_DEF const int plugin_want_major = WIRESHARK_VERSION_MAJOR;
WS_DLL_PUBLIC_DEF const int plugin_want_minor = WIRESHARK_VERSION_MINOR;

WS_DLL_PUBLIC void plugin_register(void);

static int proto_probe;
static int hf_info;

static srd_ws_bool dissect_probe(tvbuff_t *tvb, packet_info *pinfo, proto_tree *tree, void *data)
{
    const srd_payload_info_t *info = data;
    const char *text = wmem_strdup_printf(
        pinfo->pool, "type=%u stream=%u qps=%d:%u>%u immediate=%d:%u again=%d size=%u", info->type,
        info->stream, info->has_qps, info->src_qp, info->dest_qp, info->has_immediate,
        info->immediate, info->seen_before, tvb_reported_length(tvb));
    proto_tree_add_string(tree, hf_info, tvb, 0, 0, text);
    return true;
}

static void register_probe(void)
{
    static hf_register_info fields[] = {
        {&hf_info, {"Info", "srd_probe.info", FT_STRING, BASE_NONE, NULL, 0, NULL, HFILL}},
    };
    proto_probe = proto_register_protocol("SRD test probe", "SRD probe", "srd_probe");
    proto_register_field_array(proto_probe, fields, G_N_ELEMENTS(fields));
}

static void hand_off_probe(void)
{
    heur_dissector_add(SRD_HEURISTIC_LIST, dissect_probe, "Probe over SRD", "srd_probe_srd",
                       proto_probe, HEURISTIC_ENABLE);
}

void plugin_register(void)
{
    static const proto_plugin plugin = {register_probe, hand_off_probe};
    proto_register_plugin(&plugin);
}
