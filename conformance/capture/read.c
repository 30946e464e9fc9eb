#include "capture/capture.h"

#include "base/address.h"

#include <net/ethernet.h>
#include <netinet/in.h>
#include <pcap/pcap.h>
#include <string.h>

enum {
    ETHERTYPE_QINQ = 0x88A8,
    VLAN_TAG_SIZE = 4,
    IPV4_HEADER = 20,
    IPV6_HEADER = 40,
    UDP_HEADER = 8,
    IPV4_FRAGMENT_BITS = 0x3FFF,
    NO_ETHERTYPE = -1,
};

static const struct link_form {
    int type;
    unsigned header_size;
    int ethertype_at;
} link_forms[] = {
    {DLT_EN10MB, 14, 12},        {DLT_LINUX_SLL, 16, 14},     {DLT_LINUX_SLL2, 20, 0},
    {DLT_NULL, 4, NO_ETHERTYPE}, {DLT_LOOP, 4, NO_ETHERTYPE}, {DLT_RAW, 0, NO_ETHERTYPE},
    {DLT_IPV4, 0, NO_ETHERTYPE}, {DLT_IPV6, 0, NO_ETHERTYPE},
};

static uint16_t load16(const uint8_t *at)
{
    return (uint16_t)(at[0] << 8 | at[1]);
}

static bool skip(struct srdlab_bytes *bytes, size_t size)
{
    if (bytes->size < size)
        return false;
    bytes->data += size;
    bytes->size -= size;
    return true;
}

/* Each of these takes its header off `bytes`, or gives false if the frame holds something else. */

static bool strip_link(const struct link_form *form, struct srdlab_bytes *bytes)
{
    const uint8_t *header = bytes->data;

    if (!skip(bytes, form->header_size))
        return false;
    if (form->ethertype_at == NO_ETHERTYPE)
        return true;
    uint16_t type = load16(header + form->ethertype_at);

    while ((type == ETHERTYPE_VLAN || type == ETHERTYPE_QINQ) && skip(bytes, VLAN_TAG_SIZE))
        type = load16(bytes->data - 2);
    return type == ETHERTYPE_IP || type == ETHERTYPE_IPV6;
}

static bool strip_ip(struct srdlab_bytes *bytes, struct datagram *datagram)
{
    const uint8_t *ip = bytes->data;

    if (bytes->size >= IPV4_HEADER && ip[0] >> 4 == 4) {
        size_t header_size = (size_t)4 * (ip[0] & 0xF);

        datagram->from = address_from(ip + 12, 4, 0);
        datagram->to = address_from(ip + 16, 4, 0);
        return ip[9] == IPPROTO_UDP && !(load16(ip + 6) & IPV4_FRAGMENT_BITS) &&
               header_size >= IPV4_HEADER && skip(bytes, header_size);
    }
    if (!skip(bytes, IPV6_HEADER) || ip[0] >> 4 != 6)
        return false;
    datagram->from = address_from(ip + 8, 16, 0);
    datagram->to = address_from(ip + 24, 16, 0);
    return ip[6] == IPPROTO_UDP;
}

static bool strip_udp(struct srdlab_bytes *bytes, struct datagram *datagram,
                      struct capture_summary *summary)
{
    const uint8_t *udp = bytes->data;

    if (!skip(bytes, UDP_HEADER) || load16(udp + 4) < UDP_HEADER)
        return false;
    size_t size = (size_t)load16(udp + 4) - UDP_HEADER;

    if (size > bytes->size) {
        summary->cut_short++;
        return false;
    }
    bytes->size = size; /* the rest is padding or a frame check sequence */
    datagram->from.port = load16(udp);
    datagram->to.port = load16(udp + 2);
    return true;
}

static const struct link_form *form_of(int type)
{
    for (size_t i = 0; i < G_N_ELEMENTS(link_forms); i++) {
        if (link_forms[i].type == type)
            return &link_forms[i];
    }
    return NULL;
}

static void read_frames(pcap_t *file, const struct link_form *form, capture_fn *take, void *context,
                        struct capture_summary *summary)
{
    struct pcap_pkthdr *header;
    const uint8_t *frame;
    int result;

    while ((result = pcap_next_ex(file, &header, &frame)) == 1) {
        struct datagram datagram = {
            .frame = ++summary->frames,
            .time = (uint32_t)header->ts.tv_sec * SECOND + (uint64_t)header->ts.tv_usec,
            .payload = {frame, header->caplen},
        };

        if (strip_link(form, &datagram.payload) && strip_ip(&datagram.payload, &datagram) &&
            strip_udp(&datagram.payload, &datagram, summary))
            take(context, &datagram);
    }
    summary->ends_early = result != PCAP_ERROR_BREAK;
}

bool capture_read(const char *path, capture_fn *take, void *context,
                  struct capture_summary *summary, GError **error)
{
    char cause[PCAP_ERRBUF_SIZE];
    pcap_t *file = pcap_open_offline_with_tstamp_precision(path, PCAP_TSTAMP_PRECISION_NANO, cause);

    *summary = (struct capture_summary){0};
    if (!file && g_str_has_prefix(cause, path))
        return fail(error, "%s", cause);
    if (!file)
        return fail(error, "%s: cannot read it as pcap or pcapng (%s)", path, cause);
    int type = pcap_datalink(file);
    const struct link_form *form = form_of(type);

    if (form)
        read_frames(file, form, take, context, summary);
    pcap_close(file);
    return form || fail(error, "%s: cannot read frames of the link type %s", path,
                        pcap_datalink_val_to_description_or_dlt(type));
}
