/* From a frame to the UDP datagram in it, through link layers, tags and mirror tunnels. */
#ifndef CAPTURE_DECAPSULATE_H
#define CAPTURE_DECAPSULATE_H

#include "reader.h"

enum {
    DECAPSULATE_MAX_LAYERS = 32,
};

struct datagram {
    struct srdlab_address from;
    struct srdlab_address to;
    size_t size;                 /* of the payload as it was sent */
    struct srdlab_bytes payload; /* as much of that as the frame has */
    uint64_t tap;                /* differs for one datagram seen at two places */
    bool is_too_deep;            /* why none was found */
};

bool decapsulate_knows_link(uint32_t link);

/* False if it holds none. Checksums are not looked at, since offload leaves them unfinished. Of a
 * fragmented datagram only the first fragment counts, as one that was cut short. */
bool decapsulate(const struct frame *frame, struct datagram *datagram);

/* The same, where a payload is taken as it is, however like a tunnel it looks. */
bool decapsulate_outermost(const struct frame *frame, struct datagram *datagram);

#endif
