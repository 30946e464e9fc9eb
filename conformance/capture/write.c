#include "capture/write.h"

#include "base/text.h"
#include "base/units.h"
#include "capture/ip.h"

#include <errno.h>
#include <pcap/pcap.h>

enum {
    SNAP_LENGTH = 1 << 18,
};

static void dump(pcap_dumper_t *file, const struct timed_datagram *datagram)
{
    g_autoptr(GByteArray) frame = g_byte_array_new();

    ip_append_udp(frame, &datagram->from, &datagram->to, datagram->payload);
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
