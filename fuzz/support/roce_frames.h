/* The input of the targets that take RoCE: a little-endian pcap file of Ethernet or ERF. It is read
 * without any check, so that every input holds frames. */
#ifndef FUZZ_ROCE_FRAMES_H
#define FUZZ_ROCE_FRAMES_H

#include "protocols/roce/codec/packet.h"

enum {
    ROCE_LINK_ETHERNET = 1,
    ROCE_LINK_ERF = 197,
    ROCE_ERF_HEADER = 16,
};

struct roce_frame {
    uint32_t link;
    uint32_t seconds;
    uint32_t microseconds;
    uint16_t missing; /* bytes that a snap length cut off */
    size_t size;
    uint8_t *bytes; /* a block of exactly that size, so that ASan guards its end */
};

/* Whether the input has one of those two link types. Those of support/frames.h have another. */
bool roce_frames_recognise(const uint8_t *data, size_t size);

/* Returns an array of struct roce_frame, which owns their bytes. The ICRC of each frame with an
 * even timestamp is corrected, so that blind mutations also reach the code behind the ICRC's check.
 */
GArray *roce_frames_read(const uint8_t *data, size_t size);

void roce_frames_write(GByteArray *file, const struct roce_frame *frame);

/* A copy with that many bytes, cut or filled with zeros. */
struct roce_frame roce_frame_resized(const struct roce_frame *frame, size_t size);

/* False unless the frame has a datagram with a whole BTH. */
bool roce_frame_open(const struct roce_frame *frame, struct datagram *datagram);

/* False if that, or the codec, finds no packet. */
bool roce_frame_decode(const struct roce_frame *frame, struct roce_packet *packet);

void roce_frame_mend_icrc(struct roce_frame *frame);

#endif
