#include "capture/write.h"

#include "base/text.h"
#include "base/units.h"
#include "capture/ip.h"

#include <errno.h>
#include <pcap/pcap.h>

enum {
    SNAP_LENGTH = 1 << 18,
};

struct capture_writer {
    char *path;
    pcap_t *form;
    pcap_dumper_t *file;
    int problem; /* the first errno value */
};

struct capture_writer *capture_begin(const char *path, GError **error)
{
    struct capture_writer *writer = g_new0(struct capture_writer, 1);
    FILE *stream = fopen(path, "wbe");

    writer->problem = stream ? 0 : errno;
    writer->path = g_strdup(path);
    writer->form =
        pcap_open_dead_with_tstamp_precision(DLT_RAW, SNAP_LENGTH, PCAP_TSTAMP_PRECISION_NANO);
    writer->file = stream ? pcap_dump_fopen(writer->form, stream) : NULL;
    if (writer->file)
        return writer;
    writer->problem = writer->problem ? writer->problem : EIO;
    capture_end(writer, error);
    return NULL;
}

void capture_add(struct capture_writer *writer, const struct timed_datagram *datagram)
{
    g_autoptr(GByteArray) frame = g_byte_array_new();

    ip_append_udp(frame, &datagram->from, &datagram->to, datagram->payload);
    struct pcap_pkthdr header = {
        .ts = {(time_t)(datagram->time / SECOND), (suseconds_t)(datagram->time % SECOND)},
        .caplen = frame->len,
        .len = frame->len,
    };

    pcap_dump((uint8_t *)writer->file, &header, frame->data);
    if (!writer->problem && ferror(pcap_dump_file(writer->file)))
        writer->problem = errno;
}

bool capture_end(struct capture_writer *writer, GError **error)
{
    if (!writer->problem && pcap_dump_flush(writer->file) != 0)
        writer->problem = errno;
    bool is_whole = !writer->problem ||
                    fail(error, "cannot write %s: %s", writer->path, g_strerror(writer->problem));

    if (writer->file)
        pcap_dump_close(writer->file);
    pcap_close(writer->form);
    g_free(writer->path);
    g_free(writer);
    return is_whole;
}

bool capture_write(const char *path, const GArray *datagrams, GError **error)
{
    struct capture_writer *writer = capture_begin(path, error);

    for (guint i = 0; writer && i < datagrams->len; i++)
        capture_add(writer, AT(datagrams, struct timed_datagram, i));
    return writer && capture_end(writer, error);
}
