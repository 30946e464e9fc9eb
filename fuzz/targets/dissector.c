/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The dissector inside Wireshark's engine, in two passes, compared field by field with the
 * monitor's codec. Datagrams go straight to it, so that no time goes to Wireshark's other code. */
#include "common/text.h"
#include "packet-efa-rdm.h"
#include "packet-roce.h"
#include "packet-srd-tunnel.h"
#include "packet-srd.h"
#include "protocols/srd/codec/tunnel_message.h"
#include "protocols/srd/codec/wire.h"
#include "srd-compat.h"
#include "srd-context.h"
#include "support/frames.h"
#include "support/fuzz.h"
#include "support/roce_dissection.h"
#include "support/roce_frames.h"

#include <epan/column-info.h>
#include <epan/column.h>
#include <epan/epan_dissect.h>
#include <epan/packet.h>
#include <epan/prefs.h>
#include <epan/stat_tap_ui.h>
#include <epan/tap.h>
#include <epan/timestamp.h>
#include <inttypes.h>
#include <wiretap/wtap.h>
#include <wsutil/filesystem.h>
#include <wsutil/privileges.h>
#include <wsutil/wslog.h>

enum {
    DEFAULT_PORT = 7373,
    CLAIMED_QP = 77,
    EFA_RDM_QP = 78,
    FILES_IN_A_SESSION = 2000,
};

static const struct fuzz_frame *current_frame;
static bool is_in_efa_rdm;
static int protocol;
static int rdm_wrapper; /* A table takes only one dissector of a protocol. */
static column_info columns;
static stat_data_t listeners[2];

/* Stands in for IP and UDP. An odd source port selects the heuristic. The low bits of the timestamp
 * mark the frame as quoted by ICMP, or as an IP fragment. */
static int dissect_transport(tvbuff_t *tvb, packet_info *pinfo, proto_tree *tree, void *unused)
{
    const struct fuzz_frame *frame = current_frame;
    address_type type = frame->ip_size == 4 ? AT_IPv4 : AT_IPv6;
    heur_dtbl_entry_t *entry = find_heur_dissector_by_unique_short_name("srd_udp");

    (void)unused;
    set_address(&pinfo->src, (int)type, (int)frame->ip_size, frame->ips);
    set_address(&pinfo->dst, (int)type, (int)frame->ip_size, frame->ips + frame->ip_size);
    pinfo->srcport = frame->ports[0];
    pinfo->destport = frame->ports[1];
    pinfo->flags.in_error_pkt = frame->nanoseconds % 16 == 7;
    pinfo->fragmented = frame->nanoseconds % 16 == 15;
    if (frame->ports[0] % 2 != 0 && entry->dissector(tvb, pinfo, tree, NULL))
        return (int)tvb_captured_length(tvb);
    /* What the default port leaves to other protocols is then decoded as on a named port. */
    pinfo->match_uint = DEFAULT_PORT;
    if (call_dissector_only(find_dissector("srd"), tvb, pinfo, tree, NULL) == 0) {
        pinfo->match_uint = 0;
        call_dissector(find_dissector("srd"), tvb, pinfo, tree);
    }
    return (int)tvb_captured_length(tvb);
}

/* A sub-dissector that reads at the offset in its first byte, and so may throw an exception. */
static int dissect_body(tvbuff_t *tvb, packet_info *pinfo, proto_tree *tree, void *info)
{
    (void)pinfo;
    (void)tree;
    FUZZ_CHECK(info && tvb_captured_length(tvb) > 0, "a-sub-dissector-got-nothing");
    return *tvb_get_ptr(tvb, *tvb_get_ptr(tvb, 0, 1), 1) % 2;
}

/* The SRD dissector catches a sub-dissector's exception, so only the flag that stays set shows
 * it. */
static int dissect_as_efa_rdm(tvbuff_t *tvb, packet_info *pinfo, proto_tree *tree, void *info)
{
    is_in_efa_rdm = true;
    int taken = call_dissector_only(find_dissector("efa_rdm"), tvb, pinfo, tree, info);

    is_in_efa_rdm = false;
    return taken;
}

static void register_protocols(void)
{
    protocol =
        proto_register_protocol("Transport and body of a fuzzed SRD packet", "Fuzz", "srd_fuzz");
    rdm_wrapper = proto_register_protocol("Wrapper of fuzzed EFA RDM", "Fuzz RDM", "efa_rdm_fuzz");
    proto_register_srd();
    proto_register_srd_tunnel();
    proto_register_efa_rdm();
    proto_register_roce();
}

static void hand_off(void)
{
    proto_reg_handoff_srd();
    proto_reg_handoff_srd_tunnel();
    proto_reg_handoff_efa_rdm();
    proto_reg_handoff_roce();
    dissector_add_uint(SRD_QP_TABLE, EFA_RDM_QP,
                       create_dissector_handle(dissect_as_efa_rdm, rdm_wrapper));
    dissector_add_uint(SRD_QP_TABLE, CLAIMED_QP, create_dissector_handle(dissect_body, protocol));
}

void fuzz_prepare(void)
{
    static const proto_plugin plugin = {register_protocols, hand_off};
    static const char *const reports[] = {"srd,contexts", "srd,paths"};

    g_setenv("WIRESHARK_CONFIG_DIR", "/nonexistent", true);
    g_setenv("WIRESHARK_ABORT_ON_DISSECTOR_BUG", "1", true);
    g_setenv("WIRESHARK_DEBUG_WMEM_OVERRIDE", "simple", true); /* so that ASan sees each block */
    ws_log_init("fuzz-dissector", NULL);
    init_process_policies();
    g_free(configuration_init("fuzz-dissector", NULL));
    wtap_init(false);
    proto_register_plugin(&plugin);
    if (!epan_init(NULL, NULL, false))
        g_error("Wireshark's engine does not start");
    /* The time column has no format until the program chooses one. */
    timestamp_set_type(TS_RELATIVE);
    timestamp_set_precision(TS_PREC_AUTO);
    timestamp_set_seconds_type(TS_SECONDS_DEFAULT);
    build_column_format_array(&columns, epan_load_settings()->num_cols, true);
    /* The inner packets of the tunnel then stay data. */
    proto_set_decoding(proto_get_id_by_filter_name("ip"), false);
    dissector_add_uint("wtap_encap", WTAP_ENCAP_USER0,
                       create_dissector_handle(dissect_transport, protocol));
    roce_dissection_prepare(rdm_wrapper);
    for (size_t i = 0; i < G_N_ELEMENTS(reports); i++) {
        stat_tap_table_ui *report = listeners[i].stat_tap_data = stat_tap_by_name(reports[i]);

        if (register_tap_listener(report->tap_name, &listeners[i], NULL, 0, NULL,
                                  report->packet_func, NULL, NULL))
            g_error("cannot listen to %s", reports[i]);
    }
}

/* Returns false if the tree has no such field. */
static bool find_value(proto_tree *tree, const char *name, uint64_t *value)
{
    g_autoptr(GPtrArray) found = proto_find_first_finfo(tree, proto_registrar_get_id_byname(name));
    field_info *info = found->len > 0 ? found->pdata[0] : NULL;

    if (info && value)
        *value = info->hfinfo->type == FT_UINT64 ? fvalue_get_uinteger64(SRD_FVALUE(info))
                                                 : fvalue_get_uinteger(SRD_FVALUE(info));
    return info != NULL;
}

static void compare_tunnel(proto_tree *tree, const struct wire_packet *packet)
{
    struct tunnel_message message;
    bool is_message = tunnel_is_message(packet) && packet->body.size > 0;
    bool is_malformed = is_message && tunnel_decode(packet->body, &message) != NULL;
    bool has_reserved_set = is_message && !is_malformed && !message.is_canonical;

    FUZZ_CHECK(find_value(tree, "srd_tunnel.malformed", NULL) == is_malformed &&
                   find_value(tree, "srd_tunnel.reserved_set", NULL) == has_reserved_set,
               "dissector-differs-on-a-tunnel-message");
}

static void compare(proto_tree *tree, struct srdlab_bytes datagram)
{
    struct wire_packet packet;
    const char *cause = wire_decode_with(datagram, EXTENSIONS_KNOWN, &packet);
    uint64_t value = 0;

    if (find_value(tree, "srd.malformed", NULL) != (cause != NULL))
        fuzz_found("dissector-differs-on-malformed", "the codec says %s",
                   cause ? cause : "well-formed");
    for (unsigned field = 0; !cause && field < WIRE_FIELD_END; field++) {
        bool is_derived = field == F_FLOOR && wire_is_data(packet.type);
        g_autofree char *name =
            g_strconcat("srd.", is_derived ? "packet_" : "", wire_field_name(field), NULL);
        uint64_t reserved = 0;

        value = 0;
        find_value(tree, name, &value);
        if (field == F_FLAGS)
            find_value(tree, "srd.flags.reserved", &reserved);
        if ((value ^ reserved) != packet.f[field])
            fuzz_found("dissector-differs-in-a-field", "%s is %" PRIu64 ", and should be %" PRIu64,
                       name, value, packet.f[field]);
    }
    FUZZ_CHECK(cause || (find_value(tree, "srd.body.length", &value) && value == packet.body.size),
               "dissector-differs-in-the-body");
    if (!cause)
        compare_tunnel(tree, &packet);
}

static void dissect(epan_t *session, const struct fuzz_frame *frame, frame_data *data, guint number)
{
    g_autoptr(GByteArray) datagram = frames_datagram(frame);
    struct srdlab_bytes bytes = {datagram->data, datagram->len};
    wtap_rec record = {
        .rec_type = REC_TYPE_PACKET,
        .presence_flags = WTAP_HAS_TS | WTAP_HAS_CAP_LEN,
        .ts = {frame->seconds, (int)(frame->nanoseconds % SECOND)},
        .rec_header.packet_header = {datagram->len, datagram->len + (guint)frame->missing,
                                     .pkt_encap = WTAP_ENCAP_USER0},
    };
    size_t claimed = wire_claimed_length(bytes);
    bool is_one_whole = frame->missing == 0 && frame->nanoseconds % 8 != 7 &&
                        (claimed == 0 || claimed >= bytes.size);
    epan_dissect_t *dissection = epan_dissect_new(session, true, true);

    current_frame = frame;
    if (data->num == 0)
        frame_data_init(data, number, &record, 0, 0);
    tvbuff_t *tvb =
        tvb_new_real_data(bytes.data, datagram->len, (int)(bytes.size + frame->missing));

    epan_dissect_run_with_taps(dissection, WTAP_FILE_TYPE_SUBTYPE_UNKNOWN, &record, tvb, data,
                               &columns);
    FUZZ_CHECK(!is_in_efa_rdm, "efa-rdm-threw-an-exception");
    if (is_one_whole)
        compare(dissection->tree, bytes);
    epan_dissect_free(dissection);
}

/* Without an answer, Wireshark logs a warning for each frame. */
static const nstime_t *time_of_frame(struct packet_provider_data *provider, guint32 number)
{
    static const nstime_t start;

    (void)provider;
    (void)number;
    return &start;
}

/* A new session initialises every protocol again, which takes as long as hundreds of inputs. It is
 * still needed now and then, since nothing else frees the per-packet data. */
static epan_t *begin_file(void)
{
    static const struct packet_provider_funcs provider = {.get_frame_ts = time_of_frame};
    static epan_t *session;
    static unsigned files;

    if (files++ % FILES_IN_A_SESSION == 0) {
        epan_free(session);
        session = epan_new(NULL, &provider);
    } else {
        srd_contexts_init();
        roce_connections_init();
    }
    return session;
}

static void dissect_srd(epan_t *session, const uint8_t *data, size_t size)
{
    g_autoptr(GArray) frames = frames_read(data, size);
    g_autofree frame_data *kept = g_new0(frame_data, frames->len);

    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < G_N_ELEMENTS(listeners); i++)
            listeners[i].stat_tap_data->stat_tap_init_cb(listeners[i].stat_tap_data);
        for (guint i = 0; i < frames->len; i++) {
            if (AT(frames, struct fuzz_frame, i)->payload.size > 0)
                dissect(session, AT(frames, struct fuzz_frame, i), &kept[i], i + 1);
        }
    }
    for (guint i = 0; i < frames->len; i++)
        frame_data_destroy(&kept[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(listeners); i++)
        free_stat_tables(listeners[i].stat_tap_data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (roce_frames_recognise(data, size))
        roce_dissection_run(begin_file(), &columns, data, size);
    else
        dissect_srd(begin_file(), data, size);
    return 0;
}
