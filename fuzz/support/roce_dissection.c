/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "support/roce_dissection.h"

#include "common/prng.h"
#include "common/text.h"
#include "protocols/roce/codec/icrc.h"
#include "srd-compat.h"
#include "support/fuzz.h"
#include "support/roce_frames.h"

#include <epan/epan_dissect.h>
#include <wiretap/wtap.h>

static const struct roce_frame *current_frame;

static void add_layer(packet_info *pinfo, const char *name)
{
    void *protocol = GINT_TO_POINTER(proto_get_id_by_filter_name(name));

    wmem_list_append(pinfo->layers, protocol);
    wmem_map_insert(pinfo->proto_layers, protocol, wmem_new0(pinfo->pool, int));
}

/* Leaves the layers that Wireshark's dissectors would, and runs none of them. The timestamp may put
 * a tunnel or ICMP first, or give the datagram to another protocol. */
static int dissect_layers(tvbuff_t *tvb, packet_info *pinfo, proto_tree *tree, void *unused)
{
    const struct roce_frame *frame = current_frame;
    unsigned oddity = frame->microseconds % 64;

    (void)unused;
    /* Wireshark removes the layers of a dissector that has added nothing to the tree. */
    proto_tree_add_item(tree, proto_get_id_by_filter_name("data"), tvb, 0, 0, ENC_NA);
    if (oddity == 6 || oddity == 14)
        add_layer(pinfo, oddity == 6 ? "udp" : "icmp");
    if (frame->link != ROCE_LINK_ERF)
        add_layer(pinfo, frame->size > 12 && frame->bytes[12] == 0x89 ? "ethertype" : "udp");
    if (oddity != 22)
        add_layer(pinfo, "infiniband");
    pinfo->ptype = PT_UDP;
    pinfo->destport = ROCE_PORT;
    return (int)tvb_captured_length(tvb);
}

void roce_dissection_prepare(int protocol)
{
    dissector_add_uint("wtap_encap", WTAP_ENCAP_USER1,
                       create_dissector_handle(dissect_layers, protocol));
}

static field_info *find(proto_tree *tree, const char *name)
{
    g_autoptr(GPtrArray) found = proto_find_first_finfo(tree, proto_registrar_get_id_byname(name));

    return found->len > 0 ? found->pdata[0] : NULL;
}

/* NEVER if the tree has no such field. */
static uint64_t value_of(proto_tree *tree, const char *name)
{
    field_info *info = find(tree, name);

    return info ? fvalue_get_uinteger(SRD_FVALUE(info)) : NEVER;
}

/* Whether it is a whole packet with a corrected ICRC, in no tunnel and with the usual layers. */
static bool is_plain(const struct roce_frame *frame, size_t skipped, struct datagram *datagram)
{
    const size_t ethernet_header = 14;
    const uint8_t erf_of_infiniband = 21;

    return frame->microseconds % 2 == 0 && frame->microseconds % 8 != 6 &&
           roce_frame_open(frame, datagram) && datagram->payload.size == datagram->size &&
           (skipped > 0 ? frame->bytes[8] == erf_of_infiniband
                        : datagram->network_header == frame->bytes + ethernet_header);
}

static void compare_with_codec(proto_tree *tree, const struct roce_frame *frame, size_t skipped)
{
    const field_info *icrc = find(tree, "roce.icrc");
    const field_info *psn = find(tree, "roce.psn.relative");
    struct datagram datagram;
    struct roce_packet packet;

    if (!is_plain(frame, skipped, &datagram) || !roce_frame_decode(frame, &packet))
        return;
    /* In Ethernet, the codec also takes odd IP headers that the dissector leaves alone. */
    FUZZ_CHECK(icrc || skipped == 0, "dissector-misses-a-packet");
    if (!icrc ||
        frame->bytes + skipped + icrc->start != datagram.payload.data + datagram.size - ICRC_SIZE)
        return;
    FUZZ_CHECK(value_of(tree, "roce.icrc.status") == PROTO_CHECKSUM_E_GOOD,
               "dissector-differs-on-the-icrc");
    FUZZ_CHECK(!roce_is_request(packet.opcode->operation) || packet.lacks_headers || psn,
               "a-request-has-no-connection");
    FUZZ_CHECK(!psn ||
                   (find(tree, "roce.analysis.nak") != NULL) == (packet.answer != ROCE_POSITIVE) ||
                   packet.lacks_headers,
               "dissector-differs-on-a-nak");
}

/* Returns a digest of the fields that must be the same in both passes. */
static uint64_t check_links(proto_tree *tree, guint number)
{
    static const char *const links[] = {
        "roce.analysis.retransmission_of",   "roce.analysis.duplicate_of",
        "roce.analysis.after_nak",           "roce.analysis.acknowledges",
        "roce.analysis.response_to",         "roce.analysis.nak_of",
        "roce.analysis.repeated_response_of"};
    uint64_t digest =
        prng_mix(value_of(tree, "roce.connection"), value_of(tree, "roce.analysis.cause"));

    for (size_t i = 0; i < G_N_ELEMENTS(links); i++) {
        uint64_t frame = value_of(tree, links[i]);

        FUZZ_CHECK(frame == NEVER || frame < number, "a-backward-link-points-ahead");
        digest = prng_mix(digest, frame);
    }
    return digest;
}

static uint64_t dissect(epan_t *session, column_info *columns, const struct roce_frame *frame,
                        frame_data *data, guint number)
{
    size_t skipped = frame->link == ROCE_LINK_ERF ? MIN(ROCE_ERF_HEADER, frame->size - 1) : 0;
    guint size = (guint)(frame->size - skipped);
    wtap_rec record = {
        .rec_type = REC_TYPE_PACKET,
        .presence_flags = WTAP_HAS_TS | WTAP_HAS_CAP_LEN,
        .ts = {frame->seconds, (int)(frame->microseconds * MICROSECOND)},
        .rec_header.packet_header = {size, size + frame->missing, .pkt_encap = WTAP_ENCAP_USER1},
    };
    epan_dissect_t *dissection = epan_dissect_new(session, true, true);

    current_frame = frame;
    if (data->num == 0)
        frame_data_init(data, number, &record, 0, 0);
    epan_dissect_run(dissection, WTAP_FILE_TYPE_SUBTYPE_UNKNOWN, &record,
                     tvb_new_real_data(frame->bytes + skipped, size, (int)(size + frame->missing)),
                     data, columns);
    FUZZ_CHECK(!find(dissection->tree, "_ws.malformed") && !find(dissection->tree, "_ws.short"),
               "roce-threw-an-exception");
    compare_with_codec(dissection->tree, frame, skipped);
    uint64_t digest = check_links(dissection->tree, number);

    epan_dissect_free(dissection);
    return digest;
}

void roce_dissection_run(epan_t *session, column_info *columns, const uint8_t *data, size_t size)
{
    g_autoptr(GArray) frames = roce_frames_read(data, size);
    g_autofree frame_data *kept = g_new0(frame_data, frames->len);
    g_autofree uint64_t *digests = g_new(uint64_t, frames->len);

    for (guint i = 0; i < frames->len; i++)
        digests[i] = dissect(session, columns, AT(frames, struct roce_frame, i), &kept[i], i + 1);
    for (guint i = 0; i < frames->len; i++) {
        FUZZ_CHECK(dissect(session, columns, AT(frames, struct roce_frame, i), &kept[i], i + 1) ==
                       digests[i],
                   "the-passes-differ");
        frame_data_destroy(&kept[i]);
    }
}
