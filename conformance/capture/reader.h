/* The frames of a pcap or pcapng file, or of several joined end to end. libpcap would refuse gzip
 * and mixed link types, and hide the interfaces. */
#ifndef CAPTURE_READER_H
#define CAPTURE_READER_H

#include "source.h"

enum {
    LINK_RAW = 101,
    LINK_NO_PACKET = 1 << 16, /* a record that Wireshark gives a frame number all the same */
};

struct frame {
    uint64_t time; /* since 1970 */
    uint32_t link; /* a LINKTYPE_ number */
    uint32_t interface;
    uint32_t size_on_wire;
    struct srdlab_bytes bytes; /* until the next frame is read */
};

/* Takes the source, and returns NULL if that is NULL. If the file is no capture, the error says
 * what it is instead, as far as that can be told. */
struct reader *reader_open(struct source *source, const char *name, GError **error);
void reader_close(struct reader *reader);

/* False at the end, or at damage; the next three functions tell which. */
bool reader_next(struct reader *reader, struct frame *frame);

/* After the last frame: NULL, or a phrase such as "is cut short". */
const char *reader_problem(const struct reader *reader);

/* After the last frame: NULL, or what exactly is wrong. */
const char *reader_detail(const struct reader *reader);

/* Whether the file passes a limit or is of an unknown version, as the detail says. */
bool reader_is_refused(const struct reader *reader);

/* The frames that the capturing program says it lost. */
uint64_t reader_dropped(const struct reader *reader);

/* Whether it begins as a capture does, or as a zip archive. Consumes nothing. */
bool reader_recognises(struct source *source);

#endif
