#include "capture/write.h"

#include "base/address.h"
#include "base/text.h"

#include <errno.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>
#include <pcap/pcap.h>
#include <string.h>

enum {
    HOP_LIMIT = 64,
    SNAP_LENGTH = 1 << 18,
    IPV4_AT = 12, /* in a mapped address */
};

static uint32_t add_words(uint32_t sum, const void *data, size_t size)
{
    const uint8_t *bytes = data;

    for (size_t i = 0; i < size; i++)
        sum += i % 2 ? bytes[i] : (uint32_t)bytes[i] << 8;
    return sum;
}

static uint16_t checksum(uint32_t sum)
{
    while (sum >> 16)
        sum = (sum >> 16) + (sum & UINT16_MAX);
    return htons(sum == UINT16_MAX ? UINT16_MAX : (uint16_t)~sum);
}

static void append_ip(GByteArray *frame, const struct timed_datagram *datagram, uint16_t udp_size)
{
    struct ip v4 = {.ip_v = 4, .ip_hl = sizeof v4 / 4, .ip_ttl = HOP_LIMIT, .ip_p = IPPROTO_UDP};
    struct ip6_hdr v6 = {0};

    if (address_is_ipv4(&datagram->from)) {
        v4.ip_len = htons((uint16_t)(sizeof v4 + udp_size));
        v4.ip_off = htons(IP_DF);
        memcpy(&v4.ip_src, datagram->from.ip + IPV4_AT, sizeof v4.ip_src);
        memcpy(&v4.ip_dst, datagram->to.ip + IPV4_AT, sizeof v4.ip_dst);
        v4.ip_sum = checksum(add_words(0, &v4, sizeof v4));
        g_byte_array_append(frame, (const uint8_t *)&v4, sizeof v4);
        return;
    }
    v6.ip6_vfc = 6 << 4;
    v6.ip6_plen = htons(udp_size);
    v6.ip6_nxt = IPPROTO_UDP;
    v6.ip6_hlim = HOP_LIMIT;
    memcpy(&v6.ip6_src, datagram->from.ip, sizeof v6.ip6_src);
    memcpy(&v6.ip6_dst, datagram->to.ip, sizeof v6.ip6_dst);
    g_byte_array_append(frame, (const uint8_t *)&v6, sizeof v6);
}

static void dump(pcap_dumper_t *file, const struct timed_datagram *datagram)
{
    g_autoptr(GByteArray) frame = g_byte_array_new();
    uint16_t size = (uint16_t)(sizeof(struct udphdr) + datagram->payload.size);
    struct udphdr udp = {0};
    /* The 0xFFFF of a mapped address adds nothing to a ones' complement sum. */
    uint32_t sum =
        add_words(size + (uint32_t)IPPROTO_UDP, datagram->from.ip, sizeof datagram->from.ip);

    udp.uh_sport = htons(datagram->from.port);
    udp.uh_dport = htons(datagram->to.port);
    udp.uh_ulen = htons(size);
    sum = add_words(sum, datagram->to.ip, sizeof datagram->to.ip);
    sum = add_words(sum, &udp, sizeof udp);
    udp.uh_sum = checksum(add_words(sum, datagram->payload.data, datagram->payload.size));
    append_ip(frame, datagram, size);
    g_byte_array_append(frame, (const uint8_t *)&udp, sizeof udp);
    if (datagram->payload.size > 0)
        g_byte_array_append(frame, datagram->payload.data, (guint)datagram->payload.size);
    struct pcap_pkthdr header = {
        .ts = {(time_t)(datagram->time / SECOND), (suseconds_t)(datagram->time % SECOND)},
        .caplen = frame->len,
        .len = frame->len,
    };

    pcap_dump((uint8_t *)file, &header, frame->data);
}

bool capture_write(const char *path, const GArray *datagrams, GError **error)
{
    pcap_t *form =
        pcap_open_dead_with_tstamp_precision(DLT_RAW, SNAP_LENGTH, PCAP_TSTAMP_PRECISION_NANO);
    pcap_dumper_t *file = pcap_dump_open(form, path);
    bool written = false;

    if (file) {
        for (guint i = 0; i < datagrams->len; i++)
            dump(file, AT(datagrams, struct timed_datagram, i));
        written = pcap_dump_flush(file) == 0 && !ferror(pcap_dump_file(file));
    }
    if (!written)
        fail(error, "cannot write %s: %s", path, g_strerror(errno));
    if (file)
        pcap_dump_close(file);
    pcap_close(form);
    return written;
}
