/* Makes a capture of datagrams from a simulated network. */
#ifndef CAPTURE_WRITE_H
#define CAPTURE_WRITE_H

#include "common/ecn.h"
#include "common/error.h"

#include <srdlab/iut.h>

struct timed_datagram {
    uint64_t time;
    struct srdlab_address from;
    struct srdlab_address to;
    struct srdlab_bytes payload;
    enum ecn_codepoint ecn;
    uint8_t protocol; /* 0 for UDP; or another IP protocol, whose header is in the payload */
};

/* Writes an array of those as pcap of raw IP, with nanoseconds. */
bool capture_write(const char *path, const GArray *datagrams, GError **error);

/* The same, one datagram at a time. capture_end reports any failure of capture_add, and the file
 * appears under its name only then. */
struct capture_writer *capture_begin(const char *path, GError **error);
void capture_add(struct capture_writer *writer, const struct timed_datagram *datagram);
bool capture_end(struct capture_writer *writer, GError **error);

/* Frees the writer, and removes what it has written unless a forked child has ended it. */
void capture_abandon(struct capture_writer *writer);

#endif
