/* What reader.c shares with pcap.c and pcapng.c, and extract.c with pcapng.c. */
#ifndef CAPTURE_FORMATS_H
#define CAPTURE_FORMATS_H

#include "reader.h"

#include <string.h>

enum {
    SIGNATURE_SIZE = 12, /* tells a file's header from anything else; no record is smaller */

    BLOCK_SECTION = 0x0A0D0D0A,
    BLOCK_INTERFACE = 1,
    BLOCK_ENHANCED_PACKET = 6,
    BYTE_ORDER_MAGIC = 0x1A2B3C4D,
    OPTION_RESOLUTION = 9,
};

struct interface {
    uint32_t link;
    uint32_t snap_length;
    uint8_t resolution; /* as pcapng's if_tsresol */
    int64_t offset;     /* in seconds */
    uint64_t dropped;
};

/* Each step reads one header, record or block. */
enum step {
    STEP_FRAME,
    STEP_OTHER,
    STEP_END,
    STEP_DAMAGED,
    STEP_REFUSED, /* it may be valid, but this reader does not support it */
};

struct reader {
    struct source *source;
    enum step (*step)(struct reader *reader, struct frame *frame);
    bool is_swapped;        /* the file's byte order is not this machine's */
    size_t record_header;   /* of pcap */
    uint16_t minor_version; /* of pcap */
    GArray *interfaces;     /* of the current file or section */
    uint64_t time;          /* the latest frame's */
    uint64_t dropped;
    char *problem;
    char *detail;
    bool is_refused;
};

/* Returns `step`, and notes why the reading ends with it. */
enum step reader_stop(struct reader *reader, enum step step, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* STEP_FRAME unless no frame of that link type has so many bytes. */
enum step reader_check_size(struct reader *reader, uint32_t link, size_t size);

bool pcap_recognises(const uint8_t *signature);
bool pcapng_recognises(const uint8_t *signature);

/* The first step of each, which sets the reader up for the others. */
enum step pcap_begin(struct reader *reader, struct frame *frame);
enum step pcapng_begin(struct reader *reader, struct frame *frame);

static inline uint16_t reader_16(const struct reader *reader, const uint8_t *at)
{
    uint16_t value;

    memcpy(&value, at, sizeof value);
    return reader->is_swapped ? GUINT16_SWAP_LE_BE(value) : value;
}

static inline uint32_t reader_32(const struct reader *reader, const uint8_t *at)
{
    uint32_t value;

    memcpy(&value, at, sizeof value);
    return reader->is_swapped ? GUINT32_SWAP_LE_BE(value) : value;
}

#endif
