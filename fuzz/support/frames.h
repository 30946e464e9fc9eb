/* The input of the targets that take packets: a little-endian pcap file of UDP over raw IP, as
 * srdlab writes them. It is read without any check, so that every input holds packets. */
#ifndef FUZZ_FRAMES_H
#define FUZZ_FRAMES_H

#include <glib.h>
#include <srdlab/iut.h>

enum {
    FRAMES_FILE_HEADER = 24,
    FRAMES_RECORD_HEADER = 16,
};

struct fuzz_frame {
    struct srdlab_bytes head; /* the record's header, IP's and UDP's */
    struct srdlab_bytes payload;
    uint32_t seconds;
    uint32_t nanoseconds;
    size_t missing; /* bytes that a snap length cut off */
    size_t ip_size; /* of an address */
    const uint8_t *ips;
    uint16_t ports[2];
};

/* Returns an array of struct fuzz_frame, whose members point into the input. */
GArray *frames_read(const uint8_t *data, size_t size);

/* Appends a frame with that head and payload, and makes the head's lengths fit. */
void frames_write(GByteArray *file, const struct fuzz_frame *frame);

/* Returns a copy of the frame's payload. If the timestamp is even, the CRC is corrected, so that
 * blind mutations also reach the code behind the CRC check. */
GByteArray *frames_datagram(const struct fuzz_frame *frame);

#endif
