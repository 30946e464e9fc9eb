#include "write.h"

#include "common/atomic_file.h"
#include "common/text.h"
#include "common/units.h"
#include "ip.h"

#include <errno.h>
#include <fcntl.h>
#include <pcap/pcap.h>
#include <unistd.h>

enum {
    SNAP_LENGTH = 1 << 18,
};

struct capture_writer {
    struct atomic_file *file;
    pcap_t *form;
    pcap_dumper_t *dumper;
};

static void flush(const struct capture_writer *writer)
{
    if (!writer->file->problem && pcap_dump_flush(writer->dumper) != 0)
        writer->file->problem = errno;
}

struct capture_writer *capture_begin(const char *path, GError **error)
{
    struct atomic_file *file = atomic_file_open(path, error);

    if (!file)
        return NULL;
    /* So that an earlier run's cannot pass for this one's. */
    if (file->scratch)
        unlink(file->target);
    struct capture_writer *writer = g_new0(struct capture_writer, 1);
    /* libpcap closes the stream that it is given. */
    FILE *stream = fdopen(fcntl(fileno(file->file), F_DUPFD_CLOEXEC, 0), "wb");

    writer->file = file;
    writer->form =
        pcap_open_dead_with_tstamp_precision(DLT_RAW, SNAP_LENGTH, PCAP_TSTAMP_PRECISION_NANO);
    writer->dumper = stream ? pcap_dump_fopen(writer->form, stream) : NULL;
    file->problem = writer->dumper ? 0 : EIO;
    flush(writer);
    if (!file->problem)
        return writer;
    capture_end(writer, error);
    return NULL;
}

void capture_add(struct capture_writer *writer, const struct timed_datagram *datagram)
{
    g_autoptr(GByteArray) frame = g_byte_array_new();

    if (datagram->protocol)
        ip_append(frame, &datagram->from, &datagram->to, datagram->protocol, datagram->payload,
                  datagram->ecn);
    else
        ip_append_udp(frame, &datagram->from, &datagram->to, datagram->payload, datagram->ecn);
    struct pcap_pkthdr header = {
        .ts = {(time_t)(datagram->time / SECOND), (suseconds_t)(datagram->time % SECOND)},
        .caplen = frame->len,
        .len = frame->len,
    };

    pcap_dump((uint8_t *)writer->dumper, &header, frame->data);
    if (!writer->file->problem && ferror(pcap_dump_file(writer->dumper)))
        writer->file->problem = errno;
}

bool capture_end(struct capture_writer *writer, GError **error)
{
    flush(writer);
    g_clear_pointer(&writer->dumper, pcap_dump_close);
    bool is_whole = atomic_file_publish(writer->file, error);

    capture_abandon(writer);
    return is_whole;
}

void capture_abandon(struct capture_writer *writer)
{
    g_clear_pointer(&writer->dumper, pcap_dump_close);
    atomic_file_free(writer->file);
    pcap_close(writer->form);
    g_free(writer);
}

bool capture_write(const char *path, const GArray *datagrams, GError **error)
{
    struct capture_writer *writer = capture_begin(path, error);

    for (guint i = 0; writer && i < datagrams->len; i++)
        capture_add(writer, AT(datagrams, struct timed_datagram, i));
    return writer && capture_end(writer, error);
}
